#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "harness/diagnose/finding_kinds.h"

namespace crosswire {

enum class Severity : std::uint8_t { kNote, kError };

struct Finding {
  std::string_view kind;
  Severity severity = Severity::kError;
  std::string message;
  std::vector<std::string> details;  // Further lines, for people.
  nlohmann::ordered_json facts;      // The same for programs: see docs/findings.md.

  std::string layer() const { return facts.value("layer", ""); }
  bool operator==(const Finding&) const = default;
};

}  // namespace crosswire
