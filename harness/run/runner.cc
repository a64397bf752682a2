#include "harness/run/runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/interrupt.h"
#include "harness/base/parallel.h"
#include "harness/execute/executor.h"
#include "harness/run/judge.h"

namespace crosswire {
namespace {

void record_rerun(Finding& collision, const Outcome& rerun) {
  const bool cured = rerun.status == Outcome::Status::kPassed;
  collision.facts["confirmed"] = cured;
  const auto next = std::ranges::find_if(
      rerun.findings, [](const Finding& finding) { return finding.severity == Severity::kError; });
  if (!cured && next != rerun.findings.end()) collision.facts["after_forced_miss"] = next->message;
}

// Executes a case, then once more for each layer that is blamed, with a miss forced there alone.
Outcome investigate(Executor& executor, const Case& subject, const std::string& fault) {
  Outcome outcome = interpret(executor.execute(subject, {fault, ""}));
  if (outcome.status != Outcome::Status::kFailed || !executor.settings().confirm) return outcome;
  std::map<std::string, Outcome> reruns;
  for (Finding& finding : outcome.findings) {
    if (finding.kind != kCacheKeyCollision) continue;
    // The reference has several caches in its one layer.
    const std::string cache = finding.facts.value("cache", finding.layer());
    const auto [rerun, is_new] = reruns.try_emplace(cache);
    if (is_new) {
      if (executor.settings().attached) {
        fmt::print(stderr, "crosswire: running it again, with a miss forced in {}\n", cache);
      }
      rerun->second = interpret(executor.execute(subject, {fault, cache}));
      outcome.seconds += rerun->second.seconds;
    }
    record_rerun(finding, rerun->second);
  }
  return outcome;
}

Result run_clean(Executor& executor, const Case& subject, const Environment& environment) {
  if (auto refusal = refuse_to_run(subject, environment)) return *refusal;
  if (auto refusal = refuse_unbuilt(subject, environment)) return *refusal;
  return judge(subject, environment.python_for(subject.id), investigate(executor, subject, ""));
}

std::vector<Result> run_one(Executor& executor, const Case& subject, const Environment& environment,
                            bool faults) {
  const Result clean = run_clean(executor, subject, environment);
  if (!faults || !subject.defect.empty()) return {clean};
  std::vector<Result> results;
  for (const Fault& fault : subject.header.faults) {
    if (auto refusal = refuse_fault(fault, environment.python, clean)) {
      results.push_back(*refusal);
    } else {
      results.push_back(judge_fault(subject, fault, investigate(executor, subject, fault.name)));
      results.back().seconds += clean.seconds;
    }
  }
  return results;
}

}  // namespace

Report empty_report(const Environment& environment) {
  const Python& python = environment.python;
  return {python.torch_version,
          python.torch_commit,
          python.torch_cuda,
          python.version,
          environment.seed,
          environment.provider,
          environment.devices,
          false,
          {}};
}

Report run_cases(const std::vector<Case>& cases, const Environment& environment,
                 const RunSettings& settings, const std::function<void(Result&)>& finished) {
  Executor executor(environment, settings);
  try {
    executor.start_workers(cases);
  } catch (const Unusable&) {
    if (pending_interrupt() == 0) throw;
  }

  const auto repeat = static_cast<size_t>(settings.repeat);
  std::vector<std::vector<Result>> slots(cases.size() * repeat);
  std::mutex reporting;
  in_parallel(slots.size(), settings.jobs, [&](size_t slot) {
    std::vector<Result> results =
        run_one(executor, cases[slot / repeat], environment, settings.faults);
    if (pending_interrupt() != 0) return;  // It was cut short, which says nothing about it.
    const std::scoped_lock lock(reporting);
    std::ranges::for_each(results, finished);
    slots[slot] = std::move(results);
  });

  Report report = empty_report(environment);
  report.interrupted = pending_interrupt() != 0;
  for (auto& slot : slots) std::ranges::move(slot, std::back_inserter(report.results));
  return report;
}

}  // namespace crosswire
