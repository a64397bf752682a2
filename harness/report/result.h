#pragma once

#include <algorithm>

#include "harness/env/provider.h"
#include "harness/trace/evidence.h"
#include "harness/verdict/verdict.h"

namespace crosswire {

// A decision about one case, with what it rests on.
struct Result : Decision {
  std::string id = {};
  std::optional<std::string> fault = {};
  double seconds = 0;
  std::string output = {};
  Findings findings = {};
  BlindProbes blind = {};
  Activity activity = {};
  Evidence evidence = {};
  std::string rerun = {};
};

struct Report {
  std::string torch;
  std::string torch_commit;
  std::string torch_cuda;
  std::string packager;
  std::string python;
  std::optional<uint32_t> seed;
  Provider provider;
  int devices = 0;
  bool interrupted = false;
  std::vector<Result> results;
};

inline size_t count_of(const Report& report, Verdict verdict) {
  return static_cast<size_t>(std::ranges::count(report.results, verdict, &Result::verdict));
}

inline BlindProbes blind_probes(const Report& report) {
  BlindProbes probes;
  for (const Result& result : report.results)
    probes.insert(result.blind.begin(), result.blind.end());
  return probes;
}

}  // namespace crosswire
