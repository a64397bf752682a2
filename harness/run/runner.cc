#include "harness/run/runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/interrupt.h"
#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/env/reference.h"
#include "harness/trace/native_frames.h"

namespace crosswire {
namespace {

Result unexecuted(const std::string& id, Verdict verdict, std::string message) {
  return {{verdict, std::move(message)}, id};
}

std::optional<Result> refuse_unbuilt(const Case& subject, const Environment& environment) {
  const Built* built = part_needed_by(subject, environment);
  if (!built || !built->path.empty()) return std::nullopt;
  Result result =
      unexecuted(subject.id, built->failed ? Verdict::kError : Verdict::kSkip, built->obstacle);
  result.output = built->log;
  return result;
}

// The result for a fault, if the clean run already rules out a proof.
std::optional<Result> refuse_fault(const Fault& fault, const Python& python, Result clean) {
  if (clean.verdict == Verdict::kFail || clean.verdict == Verdict::kError) {
    clean.explanation = "this is the run without the fault";
  } else if (clean.verdict == Verdict::kKnown) {
    clean =
        unexecuted(clean.id, Verdict::kSkip, "the case fails on this release without the fault");
  } else if (!fault.torch_versions.contains(python.torch_version)) {
    clean =
        unexecuted(clean.id, Verdict::kSkip, "the fault needs torch" + fault.torch_versions.text());
  } else if (clean.verdict != Verdict::kSkip) {
    return std::nullopt;
  }
  clean.fault = fault.name;
  return clean;
}

Policy policy_for(const Case& subject, const Environment& environment) {
  const Header& header = subject.header;
  Policy policy{.subject = header.as_check ? Policy::Subject::kProgram : Policy::Subject::kCase,
                .script = subject.path,
                .devices = environment.devices,
                .allowed_findings = header.allowed_findings};
  std::ranges::copy_if(header.known, std::back_inserter(policy.known), [&](const auto& known) {
    return environment.python_for(subject.id).has(known.affects.package, known.affects.versions);
  });
  return policy;
}

// Only a pass confirms, and only a failure refutes.
void record_rerun(Finding& collision, const Result& rerun) {
  if (rerun.verdict != Verdict::kPass && rerun.verdict != Verdict::kFail) {
    collision.details.push_back("a rerun with a miss forced in this cache could not be judged: " +
                                first_line(rerun.message));
    return;
  }
  const bool cured = rerun.verdict == Verdict::kPass;
  collision.facts["confirmed"] = cured;
  const auto next = std::ranges::find(rerun.findings, Severity::kError, &Finding::severity);
  if (!cured && next != rerun.findings.end()) collision.facts["after_forced_miss"] = next->message;
}

// Examines a case, then once more for each cache that is blamed, with a miss forced there alone.
Result investigate(Executor& executor, const Case& subject, const Fault* fault) {
  Result result = examine(executor, subject, fault);
  if (!executor.settings().confirm || result.message.empty()) return result;
  std::map<std::string, Result> reruns;
  for (Finding& finding : result.findings) {
    // A library's own cache has no switch that forces a miss.
    const bool can_miss = finding.kind == kCacheKeyCollision && finding.layer() != "user";
    if (!can_miss || pending_interrupt() != 0) continue;
    // The reference has several caches in its one layer.
    const std::string cache = finding.facts.value("cache", finding.layer());
    const auto [rerun, is_new] = reruns.try_emplace(cache);
    if (is_new) {
      if (executor.settings().attached) {
        fmt::print(stderr, "crosswire: running it again, with a miss forced in {}\n", cache);
      }
      rerun->second = examine(executor, subject, fault, cache);
      result.seconds += rerun->second.seconds;
    }
    record_rerun(finding, rerun->second);
  }
  return result;
}

Result run_clean(Executor& executor, const Case& subject, const Environment& environment) {
  if (auto refusal = refuse_to_run(subject, environment)) return *refusal;
  if (auto refusal = refuse_unbuilt(subject, environment)) return *refusal;
  return investigate(executor, subject, nullptr);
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
      results.push_back(investigate(executor, subject, &fault));
      results.back().seconds += clean.seconds;
    }
  }
  return results;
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
  if (const Need* need = environment.provider.lacks(header)) {
    const Provider& provider = environment.provider;
    const bool is_real = provider.has(Capability::kRealCuda);
    return skip(fmt::format("needs {}{}, and the devices are {}{}", is_real ? "" : "real CUDA for ",
                            need->purpose, provider.name,
                            is_real ? "; use --devices emulated" : ""));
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

Result examine(Executor& executor, const Case& subject, const Fault* fault,
               const std::string& forced_miss) {
  const Environment& environment = executor.environment();
  Variation variation{fault ? fault->name : "", forced_miss};
  Execution execution = executor.execute(subject, variation);
  variation.fresh = std::ranges::any_of(execution.events, [](const Event& event) {
    return std::holds_alternative<events::FreshStartNeeded>(event.body);
  });
  if (variation.fresh) execution = executor.execute(subject, variation);

  Result result = unexecuted(subject.id, Verdict::kError, execution.problem);
  if (fault) result.fault = fault->name;
  result.seconds = execution.seconds;
  result.output = execution.ending.output;
  if (!execution.problem.empty()) return result;

  drop_launches_of(executor.settings().allowed_kernels, execution.events);
  drop_launches_of(subject.header.allowed_kernels, execution.events);
  add_source_lines(execution.events, environment.compiler);
  const Trace trace(std::move(execution.events), execution.pid, execution.ending);
  result.findings = diagnose(trace);

  Policy policy = policy_for(subject, environment);
  policy.timeout_seconds = execution.timeout_seconds;
  // A rerun asks only whether the case passes.
  if (fault || !forced_miss.empty()) policy.known.clear();
  if (fault && forced_miss.empty()) policy.fault = fault->signature;
  static_cast<Decision&>(result) = decide(trace, result.findings, policy);
  result.blind = trace.blind_probes();
  result.activity = trace.activity();
  result.evidence = evidence_in(trace);
  return result;
}

Report empty_report(const Environment& environment) {
  const Python& python = environment.python;
  return {python.torch_version,
          python.torch_commit,
          python.torch_cuda,
          environment.release.empty() ? ""
          : python.is_conda()         ? "conda-forge"
                                      : "wheel",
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
    // To be cut short says nothing about a case, unless it had failed by then.
    std::erase_if(results, [&](const Result& result) {
      return pending_interrupt() != 0 && (result.verdict != Verdict::kFail || result.fault);
    });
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
