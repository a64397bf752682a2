#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/diagnose/activity.h"
#include "harness/diagnose/diagnose.h"
#include "harness/diagnose/evidence.h"
#include "harness/env/provider.h"

namespace crosswire {

enum class Verdict : std::uint8_t { kPass, kKnown, kFixed, kSkip, kFail, kError };

inline constexpr std::array kVerdicts = {Verdict::kPass, Verdict::kKnown, Verdict::kFixed,
                                         Verdict::kSkip, Verdict::kFail,  Verdict::kError};

constexpr const char* name_of(Verdict verdict) {
  constexpr std::array kNames = {"pass", "known", "fixed", "skip", "fail", "error"};
  return kNames.at(static_cast<size_t>(verdict));
}

struct Result {
  std::string id;
  std::optional<std::string> fault;
  Verdict verdict = Verdict::kError;
  double seconds = 0;
  std::string message;      // The script's error, or why it was skipped or is broken.
  std::string location;     // The line of the script that the error came through.
  std::string explanation;  // How the header's expectations bear on the verdict.
  bool intended = false;    // It is `known`, and upstream holds that it is no bug.
  std::string output;
  Findings findings;
  UnattachedProbes unattached;
  Activity activity;
  Evidence evidence;
  std::string rerun;
};

struct Report {
  std::string torch;
  std::string torch_commit;
  std::string torch_cuda;
  std::string python;
  std::optional<uint32_t> seed;
  Provider provider;
  int devices = 0;
  bool interrupted = false;
  std::vector<Result> results;
};

constexpr bool is_failing(Verdict verdict, bool strict) {
  return strict ? verdict != Verdict::kPass : verdict >= Verdict::kFail;
}

size_t count_of(const Report& report, Verdict verdict);
UnattachedProbes unattached_probes(const Report& report);

}  // namespace crosswire
