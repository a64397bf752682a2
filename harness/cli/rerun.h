// Lets `--rerun-failed` run what failed, as it was run.
#pragma once

#include "harness/cli/options.h"
#include "harness/report/json_report.h"

namespace crosswire {

// The report's "options".
Json options_json(const Options& options);

// Keeps the report as the current folder's last.
void remember_run(const Json& report);

// The cases that failed, and the earlier run's options where these name none. No cases if none did.
std::vector<Case> failed_cases(Options& options);

}  // namespace crosswire
