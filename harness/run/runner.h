#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/catalog/case.h"
#include "harness/env/environment.h"
#include "harness/run/result.h"

namespace crosswire {

struct RunSettings {
  int jobs = 1;
  int repeat = 1;
  bool faults = false;
  bool no_fork = false;  // A fresh interpreter for each execution, and no shared kernels.
  bool confirm = true;   // Reruns a failure with a miss forced in the cache that is blamed.
  bool attached =
      false;  // For `check`: the caller's folder, streams and threads, and no time limit.
  bool in_callers_folder = false;
  std::optional<double> timeout_seconds;  // Overrides every header's.
  std::vector<std::string> allowed_kernels;
};

// The setting, with no results yet.
Report empty_report(const Environment& environment);

// Calls `finished` with each result as it comes, one call at a time. The report has them in the
// order of `cases`. After an interrupt it has those that had finished.
Report run_cases(const std::vector<Case>& cases, const Environment& environment,
                 const RunSettings& settings, const std::function<void(Result&)>& finished);

}  // namespace crosswire
