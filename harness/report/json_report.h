#pragma once

#include <string>

#include "harness/catalog/case.h"
#include "harness/run/result.h"

namespace crosswire {

// The format is described in docs/reports.md. Fields are only ever added.
std::string format_json(const Report& report);
std::string format_json(const std::vector<Case>& cases);

}  // namespace crosswire
