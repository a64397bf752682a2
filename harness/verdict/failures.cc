#include "harness/verdict/failures.h"

#include <fmt/format.h>

#include <algorithm>

#include "fixtures/common/log.h"
#include "harness/base/text.h"

namespace crosswire {
namespace {

using events::Scope;
using Failures = std::vector<Failure>;

// What the machine lacked, which says nothing about devices.
bool blames_the_machine(const events::Exception& exception) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"ModuleNotFoundError", "MemoryError", "BrokenProcessPool", "TimeoutExpired"});
  constexpr auto kPhrases = std::to_array<std::string_view>(
      {"CppCompileError", "InvalidCxxCompiler", "no kernel image is available",
       "No space left on device", "Disk quota exceeded", "Cannot allocate memory",
       "can't allocate memory", "std::bad_alloc"});
  const std::string error = error_of(exception);
  return std::ranges::count(kTypes, exception.type) > 0 ||
         std::ranges::any_of(kPhrases, [&](auto phrase) { return contains(error, phrase); });
}

bool is_a_typo(const events::Exception& exception, const std::string& script) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"NameError", "SyntaxError", "ImportError", "IndentationError", "TabError"});
  return !exception.frames.empty() && exception.frames.back().file == script &&
         std::ranges::count(kTypes, exception.type) > 0;
}

// A gap's error can be raised again with no new gap, as pytest does for a fixture's next user.
std::string lack_behind(const std::string& error) {
  constexpr std::string_view kLacks = " provider lacks ";
  if (const size_t at = error.find(kLacks);
      at != error.npos && contains(error, "crosswire: the ")) {
    return first_line(error.substr(at + kLacks.size()));
  }
  if (events::tells_of_absent_cuda(error) ||
      contains(error, "'torch._C' has no attribute '_cuda")) {
    return fmt::format("a part of CUDA ({})", first_line(error));
  }
  return {};
}

Failure failure_from(const Entry<events::Exception>& exception, const Policy& policy) {
  using enum Failure::Kind;
  Failure failure{kFailed, error_of(*exception), location_of(*exception, policy.script),
                  exception.sequence(), exception->test};
  const auto as = [&](Failure::Kind kind, std::string message) {
    failure.kind = kind;
    failure.message = std::move(message);
    return failure;
  };
  if (exception->type.ends_with("SkipTest")) return as(kSkipped, exception->message);
  if (const std::string lack = lack_behind(failure.message); !lack.empty()) {
    return as(kSkipped, "the provider lacks " + lack);
  }
  if (blames_the_machine(*exception) || exception->scope == Scope::kSetUp) {
    return as(kBroken, failure.message);
  }
  // As when a library predates this PyTorch. Any other program may do its work in an import.
  if (exception->is_failed_import && policy.subject == Policy::Subject::kCase) {
    return as(kSkipped, "needs a package that cannot be imported: " + failure.message);
  }
  return is_a_typo(*exception, policy.script) ? as(kBroken, failure.message) : failure;
}

// A rank's error can reach the log after its peers have lost it: when it tidies up first, or when
// only its parent sees it end.
bool only_lost_a_peer(const Failure& failure) {
  constexpr auto kPhrases = std::to_array<std::string_view>(
      {"ncclRemoteError", "Connection closed by peer", "Connection reset by peer",
       "DistNetworkError", "crosswire ended this job", "RendezvousConnectionError"});
  return std::ranges::any_of(kPhrases,
                             [&](auto phrase) { return contains(failure.message, phrase); });
}

bool is_earlier(const Failures& one, const Failures& other) {
  return std::pair(only_lost_a_peer(one[0]), one[0].sequence) <
         std::pair(only_lost_a_peer(other[0]), other[0].sequence);
}

class Reader {
 public:
  Reader(const Trace& trace, const Policy& policy) : trace_(trace), policy_(policy) {
    for (const auto& [pid, process] : trace.processes()) {
      if (process.has_failed()) failed_children_[process.parent].push_back(&process);
    }
  }

  // Why a process failed. Never empty.
  Failures of(const Process& process) const {
    const auto& exception = process.exception;
    const bool only_exits = !exception || exception->type == "SystemExit";
    const int status = process.status.value_or(1);
    if (!exception && status < 0) return {by_status(process, status)};
    if (only_exits) {
      if (Failures tests = of_tests_below(process); !tests.empty()) return tests;
    }
    if (only_exits || exception->is_childs_failure) {
      if (Failures child = of_children(process, only_exits); !child.empty()) return child;
    }
    return {exception ? failure_from(exception, policy_) : by_status(process, status)};
  }

  // Plain Python would print a thread's error and exit 0. Helpers that use no device are left out.
  Failures of_threads() const {
    Failures failures;
    for (const auto& exception : trace_.all<events::Exception>()) {
      const Process& process = trace_.processes().at(exception.process());
      const bool counts = process.parent == 0 || (process.used_a_device && !process.was_stopped &&
                                                  !(process.has_failed() && process.was_seen));
      if (exception->scope == Scope::kThread && counts) {
        failures.push_back(failure_from(exception, policy_));
      }
    }
    return failures;
  }

  Failures of_tests_below(const Process& top) const {
    Failures failures;
    for (const auto& exception : trace_.all<events::Exception>()) {
      if (exception->scope != Scope::kTest) continue;
      int pid = exception.process();
      while (pid != 0 && pid != top.pid) pid = trace_.processes().at(pid).parent;
      if (pid != 0) failures.push_back(failure_from(exception, policy_));
    }
    return failures;
  }

 private:
  static Failure by_status(const Process& process, int status) {
    return {status < 0 ? Failure::Kind::kStopped : Failure::Kind::kFailed,
            (process.parent == 0 ? "" : process.name() + ' ') + describe_status(status), "",
            process.ended};
  }

  // The last child to fail is the one that the parent answers. Of those that ran beside it, the
  // first to fail is the cause, as the others then lose their peer.
  Failures of_children(const Process& parent, bool needs_more_than_a_status) const {
    const auto found = failed_children_.find(parent.pid);
    if (found == failed_children_.end()) return {};
    std::vector<const Process*> children = found->second;
    std::erase_if(children, [&](const Process* child) {
      // A parent that only exits may have put up with a helper's status, such as git's.
      const bool is_mute = child->command.empty() && child->status > 0;
      return child->ended > parent.ended || (needs_more_than_a_status && is_mute);
    });
    if (children.empty()) return {};
    const Process* last = std::ranges::max(children, {}, &Process::ended);
    std::vector<Failures> causes;
    for (const Process* child : children) {
      if (child->ended >= last->started) causes.push_back(of(*child));
    }
    return causes.empty() ? of(*last) : std::ranges::min(causes, is_earlier);
  }

  const Trace& trace_;
  const Policy& policy_;
  std::map<int, std::vector<const Process*>> failed_children_;
};

Failures of_main_process(const Reader& reader, const Trace& trace, const Policy& policy) {
  const Process& main = trace.main();
  const Ending& ending = trace.ending();
  if (ending.kind == Ending::Kind::kExited || ending.kind == Ending::Kind::kSignalled) {
    Failures failures = main.has_failed() ? reader.of(main) : Failures();
    // A crash hides the tests that failed before it.
    if (ending.kind == Ending::Kind::kSignalled) {
      std::ranges::move(reader.of_tests_below(main), std::back_inserter(failures));
    }
    return failures;
  }
  Failures failures = main.exception ? reader.of(main) : reader.of_tests_below(main);
  if (ending.kind == Ending::Kind::kTimedOut) {
    failures.push_back(
        {Failure::Kind::kStopped, fmt::format("timed out after {} s", policy.timeout_seconds)});
  } else if (ending.kind == Ending::Kind::kLost) {
    failures.push_back({Failure::Kind::kBroken, "the process that supervised the case was killed"});
  } else {
    failures.push_back({Failure::Kind::kSkipped, "it was interrupted"});
  }
  return failures;
}

}  // namespace

std::vector<Failure> failures_in(const Trace& trace, const Policy& policy) {
  const Reader reader(trace, policy);
  Failures failures = of_main_process(reader, trace, policy);
  std::ranges::move(reader.of_threads(), std::back_inserter(failures));
  std::ranges::stable_sort(failures, {}, &Failure::sequence);

  for (const auto& limit : trace.all<events::Limit>()) {
    for (Failure& failure : failures) {
      // A program that only exits has said why in its output.
      const bool is_mute = failure.sequence == kAtTheEnd;
      if (!contains(is_mute ? trace.ending().output : failure.message, limit->error)) continue;
      failure = {Failure::Kind::kSkipped, "the provider lacks " + limit->capability, "",
                 failure.sequence};
    }
  }

  const bool finished = std::ranges::any_of(trace.all<events::ScriptFinished>(), [&](auto event) {
    return event.process() == trace.main().pid;
  });
  if (policy.subject != Policy::Subject::kCase || finished || trace.main().exception ||
      trace.ending().kind != Ending::Kind::kExited) {
    return failures;
  }
  const int status = trace.ending().code;
  std::erase_if(failures, [](const Failure& one) { return one.sequence == kAtTheEnd; });
  failures.push_back(
      {Failure::Kind::kBroken,
       fmt::format("exited with status {} before the end of the script{}", status,
                   status != 0                      ? ""
                   : policy.script.ends_with(".cc") ? "; to skip, use GTEST_SKIP()"
                                                    : "; to skip, raise unittest.SkipTest")});
  return failures;
}

}  // namespace crosswire
