#include "harness/run/outcome.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "harness/base/text.h"
#include "harness/run/traceback.h"

namespace crosswire {
namespace {

using Status = Outcome::Status;

struct Reading {
  Status status;
  std::string message;
  std::string location = {};
};

// PyTorch's words for code that was compiled out or needs the driver. It is reached without
// passing through the emulator, which therefore cannot raise its own error.
constexpr auto kAbsentCudaPhrases = std::to_array<std::string_view>(
    {"not compiled with CUDA", "DispatchStub: missing kernel", "without ATen_cuda library",
     "not linked with support for cuda", "Tried to instantiate dummy base class",
     "CUDA driver version is insufficient", "Found no NVIDIA driver",
     "CUDA_HOME environment variable is not set", "'torch._C' has no attribute '_cuda"});

// What the machine lacked, which says nothing about devices.
constexpr auto kMachinePhrases = std::to_array<std::string_view>(
    {"CppCompileError", "InvalidCxxCompiler", "no kernel image is available",
     "No space left on device", "Disk quota exceeded", "Cannot allocate memory",
     "can't allocate memory", "std::bad_alloc"});

Reading lacking(std::string_view capability) {
  return {Status::kSkipped, fmt::format("the provider lacks {}", capability)};
}

std::string signal_name(int signal) {
  return fmt::format("signal {} ({}){}", signal, strsignal(signal),
                     signal == SIGKILL ? ", as when memory runs out" : "");
}

template <class Matches>
const Event* last_exception(const Attempt& attempt, const Matches& matches) {
  const auto exceptions = events_named(attempt.events, "exception");
  const auto found = std::find_if(exceptions.rbegin(), exceptions.rend(), [&](const Event* event) {
    return matches(text_of(*event, "scope"), field_of(*event, "pid") == attempt.pid);
  });
  return found == exceptions.rend() ? nullptr : *found;
}

// A child's exit status says nothing, so the child's own exception speaks for it.
Event root_cause(const Event& exception, const Attempt& attempt) {
  const std::string type = text_of(exception, "type");
  if (type != "CalledProcessError" && type != "ChildFailedError") return exception;
  const Event* child = last_exception(attempt, [](const std::string& scope, bool in_main) {
    return scope == "process" && !in_main;
  });
  return child ? *child : exception;
}

Reading read_exception(const Event& raised, const Attempt& attempt) {
  if (const Event& signal = field_of(raised, "child_signal"); signal.is_number_integer()) {
    return {Status::kBroken, "a child process crashed with " + signal_name(signal)};
  }
  const Event exception = root_cause(raised, attempt);
  const std::string traceback = text_of(exception, "traceback");
  const std::string error = root_error(text_of(exception, "type"), text_of(exception, "message"));
  const std::string type = error.substr(0, error.find(':'));
  std::string location = last_location_in(traceback, attempt.script);
  if (location.empty()) location = last_location_in(traceback, text_of(exception, "main"));
  if (location.empty()) location = text_of(exception, "location");

  if (type.ends_with("SkipTest")) {
    return {Status::kSkipped,
            std::string(trim(error.substr(std::min(error.size(), type.size() + 1)))), location};
  }
  if (std::ranges::any_of(kAbsentCudaPhrases,
                          [&](auto phrase) { return contains(error, phrase); })) {
    return lacking(fmt::format("a part of CUDA ({})", error.substr(0, error.find('\n'))));
  }
  const bool own_mistake = was_raised_in(traceback, attempt.script) &&
                           (type == "NameError" || type == "SyntaxError" || type == "ImportError" ||
                            type == "IndentationError" || type == "TabError");
  const bool not_judged =
      type == "ModuleNotFoundError" || type == "MemoryError" || type == "BrokenProcessPool" ||
      type == "TimeoutExpired" ||
      std::ranges::any_of(kMachinePhrases, [&](auto phrase) { return contains(error, phrase); });
  // As when a library predates this PyTorch. A script that is checked may do its work in an import.
  if (!not_judged && !attempt.as_check && failed_to_import(traceback, attempt.script)) {
    return {Status::kSkipped, "needs a package that cannot be imported: " + error, location};
  }
  const bool broken = own_mistake || not_judged || text_of(exception, "scope") == "set-up";
  return {broken ? Status::kBroken : Status::kFailed, error, location};
}

// Any script may end by sys.exit, anywhere.
Reading read_exit_status(const Attempt& attempt) {
  if (attempt.ending.code == 0) {
    if (activity_in(attempt.events).exercised_cuda) return {Status::kPassed, ""};
    return {Status::kSkipped, "it never started CUDA, so there was nothing to check"};
  }
  if (const Event* cause = last_exception(attempt, [](const std::string&, bool) { return true; })) {
    return read_exception(*cause, attempt);
  }
  return {Status::kFailed, fmt::format("exited with status {}", attempt.ending.code)};
}

Reading read_attempt(const Attempt& attempt) {
  if (!attempt.mishap.empty()) return {Status::kBroken, attempt.mishap};
  // Whatever followed a gap, even a pass or a hang, says nothing about the code under test.
  if (!attempt.gaps.empty()) return lacking(attempt.gaps.front());
  switch (attempt.ending.kind) {
    case Ending::Kind::kTimedOut:
      return {Status::kBroken, fmt::format("timed out after {} s", attempt.timeout_seconds)};
    case Ending::Kind::kSignalled:
      return {Status::kBroken, "crashed with " + signal_name(attempt.ending.code)};
    case Ending::Kind::kLost:
      return {Status::kBroken, "the process that supervised the case was killed"};
    case Ending::Kind::kExited:
      break;
  }
  // A thread's uncaught error counts too: plain Python would print it and exit 0.
  for (const bool in_thread : {false, true}) {
    if (const Event *exception = last_exception(attempt, [&](const std::string& scope,
                                                             bool in_main) {
          // GoogleTest goes on after a failure, and later ones often follow from the first.
          return in_main && scope != "later" && scope != "test" && (scope == "thread") == in_thread;
        })) {
      return read_exception(*exception, attempt);
    }
  }
  if (attempt.as_check) return read_exit_status(attempt);
  const bool finished = std::ranges::any_of(
      events_named(attempt.events, "script-finished"),
      [&](const Event* event) { return field_of(*event, "pid") == attempt.pid; });
  if (finished && attempt.ending.code == 0) {
    const auto skips = events_named(attempt.events, "test-skipped");
    if (skips.empty()) return {Status::kPassed, ""};
    return {Status::kSkipped, text_of(*skips.front(), "framework") +
                                  " skipped a test: " + text_of(*skips.front(), "reason")};
  }
  return {Status::kBroken,
          fmt::format("exited with status {} before the end of the script{}", attempt.ending.code,
                      attempt.ending.code != 0          ? ""
                      : attempt.script.ends_with(".cc") ? "; to skip, use GTEST_SKIP()"
                                                        : "; to skip, raise unittest.SkipTest")};
}

// A script cannot see a foreign launch when its result is right, and sees another error on each
// kind of machine when it is not. So that is the failure, before whatever the script made of it.
// A script that is only checked need assert nothing, so there any error is.
void fail_on_finding(const Findings& findings, bool as_check, Reading& reading) {
  const auto cause = std::ranges::find_if(findings, [&](const Finding& finding) {
    return as_check ? finding.severity == Severity::kError : finding.kind == kForeignLaunch;
  });
  if (cause == findings.end() || reading.status == Status::kBroken) return;
  reading.message = cause->message + (reading.message.empty() ? "" : '\n' + reading.message);
  if (reading.location.empty()) reading.location = cause->facts.value("location", "");
  reading.status = Status::kFailed;
}

Outcome outcome_of(const Attempt& attempt) {
  Reading reading = read_attempt(attempt);
  Findings findings = reading.status == Status::kSkipped ? Findings() : diagnose(attempt.events);
  fail_on_finding(findings, attempt.as_check, reading);
  return {reading.status,
          std::move(reading.message),
          std::move(reading.location),
          attempt.ending.output,
          attempt.seconds,
          std::move(findings),
          unattached_probes(attempt.events),
          activity_in(attempt.events),
          evidence_in(attempt.events)};
}

}  // namespace

Outcome interpret(const Attempt& attempt) {
  try {
    return outcome_of(attempt);
  } catch (const Event::exception& error) {  // A case can write anything in its log.
    Outcome broken;
    broken.message = fmt::format("the case's events cannot be read: {}", error.what());
    broken.output = attempt.ending.output;
    broken.seconds = attempt.seconds;
    return broken;
  }
}

}  // namespace crosswire
