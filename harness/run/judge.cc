#include "harness/run/judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/env/reference.h"

namespace crosswire {
namespace {

Result unexecuted(const std::string& id, Verdict verdict, std::string message) {
  Result result;
  result.id = id;
  result.verdict = verdict;
  result.message = std::move(message);
  return result;
}

Result observed(const Case& subject, const Outcome& outcome) {
  constexpr std::array kVerdictOfStatus = {Verdict::kPass, Verdict::kFail, Verdict::kSkip,
                                           Verdict::kError};
  Result result = unexecuted(subject.id, kVerdictOfStatus.at(static_cast<size_t>(outcome.status)),
                             outcome.message);
  result.seconds = outcome.seconds;
  result.location = outcome.location;
  result.output = outcome.output;
  result.findings = outcome.findings;
  result.unattached = outcome.unattached;
  result.activity = outcome.activity;
  result.evidence = outcome.evidence;
  return result;
}

bool fails_with(const Outcome& outcome, const Signature& signature) {
  if (outcome.status != Outcome::Status::kFailed || !contains(outcome.message, signature.message)) {
    return false;
  }
  // A probe that cannot attach to a new release must not turn an old bug into a regression.
  if (signature.finding.empty() ||
      is_blind_to(outcome.unattached, signature.finding, signature.layer)) {
    return true;
  }
  return std::ranges::any_of(outcome.findings, [&](const Finding& finding) {
    // A stray context is never more than a note.
    return (finding.severity == Severity::kError || finding.kind == kStrayContext) &&
           finding.kind == signature.finding &&
           (signature.layer.empty() || finding.layer() == signature.layer);
  });
}

constexpr const char* kLaunchCheckAbsent = "needs the launch check, which could not attach";

// Only the launch check turns a right result into a failure.
bool cannot_tell(const Outcome& outcome, const Signature& signature) {
  return signature.finding == kForeignLaunch && is_blind_to(outcome.unattached, kForeignLaunch, "");
}

std::string describe(const Signature& signature) {
  std::string text = '"' + signature.message + '"';
  if (!signature.finding.empty()) text += " with a " + signature.finding;
  if (!signature.layer.empty()) text += " in " + signature.layer;
  return text;
}

}  // namespace

std::optional<Result> refuse_to_run(const Case& subject, const Environment& environment) {
  const Python& python = environment.python_for(subject.id);
  const int devices = environment.devices;
  const Header& header = subject.header;
  const auto skip = [&](std::string why) {
    return unexecuted(subject.id, Verdict::kSkip, std::move(why));
  };
  if (!subject.defect.empty()) return unexecuted(subject.id, Verdict::kError, subject.defect);
  if (!header.real_cuda.empty() && !environment.provider.is_real()) {
    return skip(
        fmt::format("needs real CUDA for {}, and the devices are emulated", header.real_cuda));
  }
  if (header.devices > devices) {
    return skip(
        fmt::format("needs {0} devices, and has {1}; use --count {0}", header.devices, devices));
  }
  if (!header.python_versions.contains(python.version)) {
    return skip(
        fmt::format("needs Python {}, and has {}", header.python_versions.text(), python.version));
  }
  if (const auto added = environment.additions.find(subject.id);
      added != environment.additions.end() && !added->second.obstacle.empty()) {
    return skip(added->second.obstacle);
  }
  for (const Requirement& dependency : header.dependencies) {
    if (python.has(dependency.package, dependency.versions)) continue;
    const auto installed = python.packages.find(dependency.package);
    return skip(fmt::format("needs {}{}, {}", dependency.package, dependency.versions.text(),
                            installed == python.packages.end() ? "which is not installed"
                                                               : "and has " + installed->second));
  }
  return std::nullopt;
}

std::optional<Result> refuse_unbuilt(const Case& subject, const Environment& environment) {
  const Built* built = part_needed_by(subject, environment);
  if (!built || !built->path.empty()) return std::nullopt;
  Result result =
      unexecuted(subject.id, built->failed ? Verdict::kError : Verdict::kSkip, built->obstacle);
  result.output = built->log;
  return result;
}

Result judge(const Case& subject, const Python& python, const Outcome& outcome) {
  Result result = observed(subject, outcome);
  if (result.verdict != Verdict::kPass && result.verdict != Verdict::kFail) return result;
  for (const KnownFailure& known : subject.header.known) {
    if (!python.has(known.affects.package, known.affects.versions)) continue;
    const std::string range = known.affects.package + known.affects.versions.text();
    if (cannot_tell(outcome, known.signature)) {
      result.verdict = Verdict::kSkip;
      result.message = kLaunchCheckAbsent;
    } else if (outcome.status == Outcome::Status::kPassed) {
      result.verdict = Verdict::kFixed;
      result.explanation = fmt::format("recorded as failing on {}, but it passed", range);
    } else if (fails_with(outcome, known.signature)) {
      result.verdict = Verdict::kKnown;
      result.intended = !known.intended.empty();
      result.explanation = result.intended ? "intended upstream: " + known.intended : "";
      break;
    } else {
      result.explanation = fmt::format("this is not the failure recorded for {}: {}", range,
                                       describe(known.signature));
    }
  }
  return result;
}

std::optional<Result> refuse_fault(const Fault& fault, const Python& python, const Result& clean) {
  Result result = clean;
  if (clean.verdict == Verdict::kFail || clean.verdict == Verdict::kError) {
    result.explanation = "this is the run without the fault";
  } else if (clean.verdict == Verdict::kKnown) {
    result =
        unexecuted(clean.id, Verdict::kSkip, "the case fails on this release without the fault");
  } else if (!fault.torch_versions.contains(python.torch_version)) {
    result =
        unexecuted(clean.id, Verdict::kSkip, "the fault needs torch" + fault.torch_versions.text());
  } else if (clean.verdict != Verdict::kSkip) {
    return std::nullopt;
  }
  result.fault = fault.name;
  return result;
}

Result judge_fault(const Case& subject, const Fault& fault, const Outcome& faulted) {
  Result result = observed(subject, faulted);
  result.fault = fault.name;
  if (fails_with(faulted, fault.signature)) {
    result.verdict = Verdict::kPass;
    result.explanation = "passes without the fault, and fails with it as declared";
  } else if (cannot_tell(faulted, fault.signature)) {
    result.verdict = Verdict::kSkip;
    result.message = kLaunchCheckAbsent;
  } else if (result.verdict == Verdict::kPass) {
    result.verdict = Verdict::kFail;
    result.message = "the case passed with the fault in place, so it does not catch it";
  } else if (result.verdict == Verdict::kFail) {
    result.explanation =
        "this is not the failure declared for the fault: " + describe(fault.signature);
  }
  return result;
}

}  // namespace crosswire
