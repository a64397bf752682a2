// Takes cases through the stages, and reruns those that call for it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/execute/executor.h"
#include "harness/report/result.h"

namespace crosswire {

// The result of a case that cannot be executed here, if it is one.
std::optional<Result> refuse_to_run(const Case& subject, const Environment& environment);

// One pass through the stages: execute, trace, diagnose and decide. `fault` may be null.
Result examine(Executor& executor, const Case& subject, const Fault* fault = nullptr,
               const std::string& forced_miss = "");

// The setting, with no results yet.
Report empty_report(const Environment& environment);

// Calls `finished` with each result as it comes, one call at a time. The report has them in the
// order of `cases`. After an interrupt it has those that had finished, or had failed already.
Report run_cases(const std::vector<Case>& cases, const Environment& environment,
                 const RunSettings& settings, const std::function<void(Result&)>& finished);

}  // namespace crosswire
