// The console's last lines.
#pragma once

#include <string>

#include "harness/report/json_report.h"

namespace crosswire {

std::string format_summary(const Json& report);
std::string format_check_summary(const Json& report);

}  // namespace crosswire
