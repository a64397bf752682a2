// The one place where verdicts and exit codes are decided, for every command and for pytest.
// It is pure: a trace, its findings and a policy go in.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "harness/catalog/case.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {

enum class Verdict : std::uint8_t { kPass, kKnown, kFixed, kSkip, kFail, kError };

inline constexpr std::array kVerdicts = {Verdict::kPass, Verdict::kKnown, Verdict::kFixed,
                                         Verdict::kSkip, Verdict::kFail,  Verdict::kError};

constexpr const char* name_of(Verdict verdict) {
  constexpr std::array kNames = {"pass", "known", "fixed", "skip", "fail", "error"};
  return kNames.at(static_cast<size_t>(verdict));
}

struct Policy {
  // How much a pass must show.
  enum class Subject : std::uint8_t {
    kCase,     // It reached the end of its script.
    kProgram,  // It started CUDA.
    kSuite,    // Neither: a command with no probes, or a whole pytest session.
    kTest,     // Nothing, as its suite answers for that.
  };

  Subject subject = Subject::kProgram;
  std::string script = {};
  int devices = kMinDevices;
  bool sees_devices = true;  // The trace says which were used.
  double timeout_seconds = 0;
  std::vector<std::string> allowed_findings = {};
  std::vector<KnownFailure> known = {};  // Those for this release.
  std::optional<Signature> fault = {};   // The failure that an injected fault must bring.
};

struct Decision {
  Verdict verdict = Verdict::kError;
  std::string message = {};                // The error, or why it was skipped.
  std::string location = {};               // The user's line that the error came through.
  std::string explanation = {};            // How the header's expectations bear on the verdict.
  bool intended = false;                   // It is `known`, and upstream holds that it is no bug.
  std::vector<std::string> failures = {};  // Each test's or thread's, apart from the findings.
};

Decision decide(const Trace& trace, const Findings& findings, const Policy& policy);

// Which verdicts fail a run.
struct Gate {
  bool strict = false;
  bool no_skips = false;

  constexpr bool refuses(Verdict verdict) const {
    return verdict >= Verdict::kFail || (strict && verdict != Verdict::kPass) ||
           (no_skips && verdict == Verdict::kSkip);
  }
};

struct Tally {
  Verdict verdict;
  bool is_in_baseline = false;
};

int exit_code_for(const std::vector<Tally>& results, Gate gate = {});

}  // namespace crosswire
