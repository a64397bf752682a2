// How the compiler was set up in one execution, to be compared with another release's.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "harness/trace/trace.h"

namespace crosswire {

struct Evidence {
  std::map<std::string, std::set<std::string>>
      keys;  // Each cache that was used, and its key's parts.
  std::set<std::string> guards;
  std::map<std::string, bool> switches;  // Of Dynamo, AOTAutograd and Inductor.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evidence, keys, guards, switches)

Evidence evidence_in(const Trace& trace);

struct Differences {
  std::vector<std::string> telling;  // About devices, caches or guards, the most telling first.
  std::vector<std::string> others;
};

Differences compare(const Evidence& old, const Evidence& young);

}  // namespace crosswire
