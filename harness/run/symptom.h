// Tells one failure from another by what was observed, with no header to go by.
#pragma once

#include <string>

#include "harness/diagnose/diagnose.h"

namespace crosswire {

struct Symptom {
  std::string cause;     // The first error finding, less its devices and keys. It may be empty.
  std::string error;     // The error's first line, less the numbers and paths that vary.
  std::string location;  // The script's line.

  const std::string& name() const { return cause.empty() ? error : cause; }
};

Symptom symptom_of(const Findings& findings, const std::string& message,
                   const std::string& location);

// Releases reword their errors, so causes are compared where both have one.
bool is_same_failure(const Symptom& one, const Symptom& other);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Symptom, cause, error, location)

}  // namespace crosswire
