#pragma once

#include <string>
#include <vector>

#include "harness/report/json_report.h"

namespace crosswire {

// Marks the results that were wrong in the same way in `old`, and lists what changed.
void compare_with_baseline(Json& report, const Json& old);

// One for each change, after a heading. None if there was no baseline.
std::vector<std::string> baseline_lines(const Json& report);

}  // namespace crosswire
