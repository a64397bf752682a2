#include "harness/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/diagnose/shift.h"
#include "harness/verdict/failures.h"

namespace crosswire {
namespace {

// What a program did, before its header's expectations are applied.
struct Conduct {
  Decision decision;
  bool can_match = false;  // It failed, crashed or hung, so a signature may describe that.
};

// A probe that failed as it was attached matters only to a program that did what it watches.
bool was_needed(const events::ProbeBlind& blind, const Trace& trace, const Activity& activity) {
  const std::string& probe = blind.probe;
  if (probe == "switches") return false;  // It serves `bisect` alone.
  if (blind.in_use) return true;
  if (probe == "ranks") return static_cast<bool>(trace.first<events::RankTaken>());
  if (probe == "replicas" || probe == "MultiDeviceKernel") return activity.identities.size() > 1;
  if (probe == "guards" || probe == "graphs" || probe.ends_with("Cache")) {
    const BlindProbes all = trace.blind_probes();
    return activity.graphs > 0 || trace.first<events::GuardsInstalled>() ||
           (all.contains("guards") && all.contains("graphs"));
  }
  return activity.exercised_cuda;
}

// How many devices a skip's reason or condition asks for: 0 if it is not about their number, and 1
// if it does not say how many.
int devices_wanted_by(const std::string& text) {
  static const std::regex kAboutNumber(
      R"(device_count|world.?size|(num|n)_?(gpu|device)|)"
      R"((multi|\b(\d+|one|two|three|four|eight|single|more|enough|several|fewer)\b)[^,.;]{0,16}?(gpu|device|accelerator))",
      std::regex::icase);
  static const std::regex kNumber(
      R"((<=?) *(\d{1,2})\b|\b(\d{1,2})\+?[ -](?:or more )?(?:cuda )?(?:gpu|device|accelerator))",
      std::regex::icase);
  const std::string start = text.substr(0, 400);
  if (!std::regex_search(start, kAboutNumber)) return 0;
  std::smatch number;
  if (!std::regex_search(start, number, kNumber)) return 1;
  return std::max(1,
                  std::stoi(number.str(number[2].matched ? 2 : 3)) + (number[1] == "<=" ? 1 : 0));
}

std::string skipped_for_devices(const Trace& trace, const Policy& policy) {
  const auto advice = [&](int wanted) {
    return fmt::format("no second device was used; {}",
                       wanted > policy.devices ? fmt::format("--count {} would run it", wanted)
                                               : "a larger --count may run it");
  };
  for (const auto& skip : trace.all<events::TestSkipped>()) {
    if (const int wanted = devices_wanted_by(skip->condition + "; " + skip->reason)) {
      return fmt::format("{} skipped {}: {}\n{}", skip->framework, skip->test, skip->reason,
                         advice(wanted));
    }
  }
  for (const auto& exit : trace.all<events::ExitCalled>()) {
    if (const int wanted = devices_wanted_by(exit->condition)) {
      return fmt::format("it gave up at {}, as {}\n{}", exit->location, exit->condition,
                         advice(wanted));
    }
  }
  return {};
}

// Empty if the trace supports a pass.
std::string missing_evidence(const Trace& trace, const Policy& policy) {
  if (policy.subject == Policy::Subject::kTest) return {};
  const Activity activity = trace.activity();
  if (policy.sees_devices && activity.identities.size() < 2) {
    if (std::string skip = skipped_for_devices(trace, policy); !skip.empty()) return skip;
  }
  if (const auto skip = trace.first<events::TestSkipped>();
      skip && !trace.first<events::TestPassed>()) {
    return fmt::format("{} skipped every test: {}", skip->framework, skip->reason);
  }
  for (const auto& blind : trace.all<events::ProbeBlind>()) {
    if (!was_needed(*blind, trace, activity)) continue;
    return fmt::format("the {} probe was blind, so a bug could have gone unseen: {}", blind->probe,
                       blind->reason);
  }
  if (policy.subject == Policy::Subject::kProgram && !activity.exercised_cuda) {
    return "it never started CUDA, so there was nothing to check";
  }
  return {};
}

Conduct conduct_of(const Trace& trace, const Findings& findings, const Policy& policy) {
  // A gap makes a skip of what follows it, be that a failure, a hang or a pass.
  const auto gap = trace.first<events::Gap>();
  std::vector<Failure> failures = failures_in(trace, policy);
  std::erase_if(failures, [&](const Failure& one) { return gap && one.sequence > gap.sequence(); });
  std::string skip = gap ? "the provider lacks " + gap->capability : "";
  const auto skipped = std::ranges::find(failures, Failure::Kind::kSkipped, &Failure::kind);
  if (skipped != failures.end())
    skip = skipped->message.empty() ? "it skipped itself" : skipped->message;
  failures.erase(skipped, failures.end());

  // An error finding fails, whatever the program made of it.
  const auto finding = std::ranges::find_if(findings, [&](const Finding& one) {
    return one.severity == Severity::kError &&
           std::ranges::count(policy.allowed_findings, one.kind) == 0;
  });
  const bool is_blamed = finding != findings.end();
  // What goes wrong in a shifted run counts only with a finding. Otherwise it is the test's own.
  for (const ShiftedRun& run : is_blamed ? std::vector<ShiftedRun>() : shifted_runs(trace)) {
    if (skip.empty()) skip = run.obstacle;
    if (skip.empty() && !run.error.empty()) skip = "on cuda:1 it ends by itself, with " + run.error;
    std::erase_if(failures, [&](const Failure& one) { return run.holds(one.sequence); });
  }
  // pytest exits so when the plugin has found that same want of evidence.
  const bool says_unjudged = trace.main().status == kExitNothingJudged && failures.size() == 1 &&
                             failures[0].sequence == kAtTheEnd;
  if (!is_blamed && (failures.empty() || says_unjudged)) {
    if (skip.empty()) skip = missing_evidence(trace, policy);
    if (!skip.empty()) return {{Verdict::kSkip, skip}};
    if (failures.empty()) return {{Verdict::kPass}};
  }

  Conduct conduct{{Verdict::kFail}, true};
  Decision& decision = conduct.decision;
  for (const Failure& failure : failures) {
    const std::string line = shortened(first_line(failure.message), 400);
    decision.failures.push_back(failure.test.empty() ? line : failure.test + ": " + line);
  }
  if (!failures.empty()) {
    const Failure& cause = failures[0];
    decision.message = cause.message;
    decision.location = cause.location;
    // Otherwise nothing would say that the program did not end by itself.
    if (failures.size() > 1 && failures.back().kind == Failure::Kind::kStopped) {
      decision.message += "\nthen it " + failures.back().message;
    }
    if (!is_blamed && cause.kind != Failure::Kind::kFailed) decision.verdict = Verdict::kError;
    conduct.can_match = is_blamed || cause.kind != Failure::Kind::kBroken;
  }
  if (is_blamed) {
    decision.message = finding->message + (failures.empty() ? "" : '\n' + decision.message);
    if (decision.location.empty()) decision.location = finding->location;
  }
  if (!skip.empty()) decision.explanation = "what came later was not judged, as " + skip;
  return conduct;
}

enum class Match : std::uint8_t { kYes, kNo, kCannotTell };

Match match(const Conduct& conduct, const Findings& findings, const BlindProbes& blind,
            const Signature& signature) {
  const bool is_said =
      contains(conduct.decision.message, signature.message) ||
      std::ranges::any_of(findings, [&](const Finding& finding) {
        return finding.severity == Severity::kError && contains(finding.message, signature.message);
      });
  if (!conduct.can_match || !is_said) return Match::kNo;
  const bool is_found = std::ranges::any_of(findings, [&](const Finding& finding) {
    // Some kinds are never more than a note. A note of the others does not count.
    const bool counts = finding.severity == Severity::kError || finding.kind == "stray-context";
    return counts && finding.kind == signature.finding &&
           (signature.layer.empty() || finding.layer() == signature.layer);
  });
  if (signature.finding.empty() || is_found) return Match::kYes;
  return is_blind_to(blind, signature.finding, signature.layer) ? Match::kCannotTell : Match::kNo;
}

std::string describe(const Signature& signature) {
  std::string text = '"' + signature.message + '"';
  if (!signature.finding.empty()) text += " with a " + signature.finding;
  if (!signature.layer.empty()) text += " in " + signature.layer;
  return text;
}

Decision cannot_tell(const Signature& signature) {
  return {Verdict::kSkip,
          "a probe was blind, so nothing shows whether this failure is " + describe(signature)};
}

Decision against_fault(const Conduct& conduct, Match matched, const Signature& fault) {
  Decision decision = conduct.decision;
  if (matched == Match::kCannotTell) return cannot_tell(fault);
  if (matched == Match::kYes) {
    decision.verdict = Verdict::kPass;
    decision.explanation = "passes without the fault, and fails with it as declared";
  } else if (decision.verdict == Verdict::kPass) {
    decision.verdict = Verdict::kFail;
    decision.message = "the case passed with the fault in place, so it does not catch it";
  } else if (decision.verdict == Verdict::kFail) {
    decision.explanation = "this is not the failure declared for the fault: " + describe(fault);
  }
  return decision;
}

}  // namespace

Decision decide(const Trace& trace, const Findings& findings, const Policy& policy) {
  const Conduct conduct = conduct_of(trace, findings, policy);
  const BlindProbes blind = trace.blind_probes();
  if (policy.fault) {
    return against_fault(conduct, match(conduct, findings, blind, *policy.fault), *policy.fault);
  }
  Decision decision = conduct.decision;
  for (const KnownFailure& known : policy.known) {
    const std::string range = known.affects.package + known.affects.versions.text();
    const Match matched = match(conduct, findings, blind, known.signature);
    if (matched == Match::kCannotTell) return cannot_tell(known.signature);
    if (matched == Match::kYes) {
      decision.verdict = Verdict::kKnown;
      decision.intended = !known.intended.empty();
      decision.explanation = decision.intended ? "intended upstream: " + known.intended : "";
      break;
    }
    if (conduct.decision.verdict == Verdict::kPass) {
      decision.verdict = Verdict::kFixed;
      decision.explanation = fmt::format("recorded as failing on {}, but it passed", range);
    } else if (conduct.decision.verdict == Verdict::kFail) {
      decision.explanation = fmt::format("this is not the failure recorded for {}: {}", range,
                                         describe(known.signature));
    }
  }
  return decision;
}

int exit_code_for(const std::vector<Tally>& results, Gate gate) {
  bool judged = false;
  for (const Tally& result : results) {
    if (gate.refuses(result.verdict) && !result.is_in_baseline) return kExitFailed;
    judged = judged || result.verdict != Verdict::kSkip;
  }
  return judged ? kExitAsExpected : kExitNothingJudged;
}

}  // namespace crosswire
