#include "harness/run/result.h"

#include <algorithm>

#include "harness/base/errors.h"

namespace crosswire {

size_t count_of(const Report& report, Verdict verdict) {
  return static_cast<size_t>(std::ranges::count(report.results, verdict, &Result::verdict));
}

UnattachedProbes unattached_probes(const Report& report) {
  UnattachedProbes probes;
  for (const Result& result : report.results) {
    probes.insert(result.unattached.begin(), result.unattached.end());
  }
  return probes;
}

int exit_code(const Report& report, bool strict) {
  const size_t all = report.results.size();
  if (count_of(report, Verdict::kFail) + count_of(report, Verdict::kError) > 0) return kExitFailed;
  if (strict && count_of(report, Verdict::kPass) != all) return kExitFailed;
  return count_of(report, Verdict::kSkip) == all ? kExitNothingJudged : kExitAsExpected;
}

}  // namespace crosswire
