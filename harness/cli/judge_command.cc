// Usage: crosswire judge LOG OUTER_LOG PID DEVICES seen|unseen
// The pytest plugin's, and internal. It lives as long as pytest, and reads one word to a line:
//
//   passed, failed   Judges what the log has gained, as a step of a test. Answers in JSON.
//   keep, excuse     Ends that step, and passes it on to OUTER_LOG: with its faults, or without.
//   session          Judges whether all the steps together support a pass. Answers in JSON.
//   quit
#include <fstream>
#include <iostream>

#include "fixtures/common/log.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/report/json_report.h"

namespace crosswire {
namespace {

class Session {
 public:
  explicit Session(const std::vector<std::string>& words)
      : log_(words.at(0), std::ios::binary),
        outer_log_(words.at(1)),
        pid_(std::stoi(words.at(2))),
        devices_(std::stoi(words.at(3))),
        sees_devices_(words.at(4) == "seen") {}

  Result judge_step(bool failed) {
    step_start_ = events_.size();
    std::string problem = read_new_events();
    Result result = judge(Policy::Subject::kTest, failed);
    if (!problem.empty()) static_cast<Decision&>(result) = {Verdict::kError, std::move(problem)};
    return result;
  }

  // Only the background is kept, to explain later steps. What followed a gap says nothing.
  void end_step(bool with_faults) {
    std::string passed_on;
    size_t kept = step_start_;
    for (size_t i = step_start_; i < events_.size(); ++i) {
      with_faults = with_faults && !std::holds_alternative<events::Gap>(events_[i].body);
      const bool stays = is_background(events_[i]);
      if (stays || with_faults) passed_on += lines_[i - step_start_] + '\n';
      if (stays) std::swap(events_[kept++], events_[i]);
    }
    events_.resize(step_start_ = kept);
    lines_.clear();
    if (!passed_on.empty()) events::append_line(passed_on, outer_log_.c_str());
  }

  // What came after the last test, or from xdist's workers, is passed on as it is.
  void catch_up() {
    read_new_events();
    end_step(/*with_faults=*/true);
  }

  Result judge(Policy::Subject subject, bool failed) {
    Trace trace(std::move(events_), pid_, {Ending::Kind::kExited, failed ? 1 : 0});
    Result result;
    result.findings = diagnose(trace, step_start_);
    static_cast<Decision&>(result) =
        decide(trace, result.findings,
               {.subject = subject, .devices = devices_, .sees_devices = sees_devices_});
    result.activity = trace.activity();
    result.blind = trace.blind_probes();
    events_ = std::move(trace).release();
    return result;
  }

 private:
  std::string read_new_events() {
    std::string problem;
    for (std::string part; std::getline(log_, part);) {
      unfinished_ += part;
      if (log_.eof()) break;  // Its writer has not finished.
      try {
        events_.push_back(parse_event(unfinished_));
        lines_.push_back(unfinished_);
      } catch (const LogError& error) {
        problem = std::string("the test's events cannot be read: ") + error.what();
      }
      unfinished_.clear();
    }
    log_.clear();
    return problem;
  }

  std::ifstream log_;
  std::string outer_log_;
  int pid_;
  int devices_;
  bool sees_devices_;
  std::string unfinished_;
  Events events_;
  size_t step_start_ = 0;
  std::vector<std::string> lines_;  // Of the step's events.
};

void answer(const Result& result) {
  Json json = result_json(result);
  json["blind"] = result.blind;
  show(serialised(json, -1));
}

}  // namespace

int judge_command(const Options& options) {
  Session session(options.command);
  for (std::string word; std::getline(std::cin, word) && word != "quit";) {
    if (word == "passed" || word == "failed") {
      answer(session.judge_step(word == "failed"));
    } else if (word == "session") {
      session.catch_up();
      answer(session.judge(Policy::Subject::kSuite, /*failed=*/false));
    } else {
      session.end_step(word == "keep");
    }
  }
  session.catch_up();
  return kExitAsExpected;
}

}  // namespace crosswire
