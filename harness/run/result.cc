#include "harness/run/result.h"

#include <algorithm>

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

}  // namespace crosswire
