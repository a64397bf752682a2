// One step of `git bisect run`: 0 is the old behaviour, 1 the new, and 125 a commit to skip.
#include <fmt/format.h>

#include "harness/base/digest.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/bisect/commits.h"
#include "harness/catalog/shard.h"
#include "harness/cli/bisect_subject.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/env/reference.h"
#include "harness/provision/folders.h"
#include "harness/provision/overlay.h"
#include "harness/report/document.h"

namespace crosswire {
namespace {

// What no commit can cure must stop the bisection, which would otherwise skip every one.
void check_step(const Options& options, int devices) {
  const std::string& python = options.environment.python;
  if (python.empty() && options.bisect.overlay.empty()) {
    throw UsageError("--step needs --python PATH or --overlay CHECKOUT, or no commit would differ");
  }
  if (!python.empty() && !find_program(python)) {
    throw UsageError(fmt::format("--python {}: there is no such program", shell_quote(python)));
  }
  if (!options.bisect.overlay.empty()) check_overlay(options.bisect.overlay);
  try {
    wants_cuda(options.environment, devices);
  } catch (const Unusable& error) {
    throw UsageError(error.what());
  }
}

int answer_git(const bisect::Behaviour& behaviour, const BisectOptions& options,
               const std::function<std::optional<Symptom>()>& followed) {
  using State = bisect::Point::State;
  const bool failed = behaviour.state == State::kFailed;
  std::string obstacle;
  if (behaviour.state == State::kUnjudged) {
    obstacle = "it could not be judged";
  } else if (failed && !options.overlay.empty() && is_misfit(behaviour.detail) &&
             !behaviour.has_signature) {
    obstacle = "its files do not fit this binary";
  } else if (failed && !options.signature.empty() && !behaviour.has_signature) {
    obstacle = "it fails without that signature";
  } else if (failed && options.signature.empty()) {
    const auto symptom = followed();
    if (symptom && !is_same_failure(*symptom, behaviour.symptom)) {
      obstacle = "it fails in another way than the failing end: " + printable(symptom->name());
    }
  }
  if (!obstacle.empty()) {
    show(fmt::format("skipping this commit, as {}\n", obstacle));
    return kExitNothingJudged;
  }
  const bool is_new = failed != options.find_fix;
  show(fmt::format("this commit {}, so it is {}\n", failed ? "fails" : "passes",
                   is_new ? "new (bad)" : "old (good)"));
  return is_new ? kExitFailed : kExitAsExpected;
}

bisect::Step try_files(const std::string& checkout, const BisectSubject& chosen,
                       Environment environment, const Options& options) {
  const TemporaryFolder site;
  if (!checkout.empty()) {
    const size_t replaced = lay_over(checkout, site.path(), environment);
    fmt::print(stderr, "crosswire: Python files that differ from torch {}'s: {}\n",
               environment.python.torch_version, replaced);
  }
  return observe(chosen, environment, options);
}

// How the failing end of the bisection fails. Nothing if there is no bisection.
std::optional<Symptom> failure_to_follow(const bisect::Commits& commits,
                                         const BisectSubject& chosen,
                                         const Environment& environment, const Options& options) {
  const std::vector<std::string> ends = commits.failing_ends(options.bisect.find_fix);
  if (ends.empty()) return std::nullopt;
  if (auto symptom = commits.symptom_at(ends[0])) return symptom;
  if (options.bisect.overlay.empty()) {
    throw UsageError(fmt::format(
        "this commit fails, and nothing shows whether as {:.12} does; run this step once with that "
        "commit checked out and built, or pass --signature TEXT",
        ends[0]));
  }
  fmt::print(stderr, "crosswire: trying the failing end, {:.12}, to learn its failure\n", ends[0]);
  const TemporaryFolder files;
  commits.export_python(ends[0], files.path());
  const bisect::Behaviour there =
      behaviour_in(try_files(files.path(), chosen, environment, options), "");
  if (there.state != bisect::Point::State::kFailed) {
    throw UsageError(
        fmt::format("the failing end, {:.12}, does not fail here; choose another "
                    "release to lay it over, or pass --signature TEXT",
                    ends[0]));
  }
  commits.record(ends[0], there.symptom);
  return there.symptom;
}

}  // namespace

int bisect_step_command(const Options& given) {
  Options options = given;
  if (!options.environment.seed) options.environment.seed = 0;
  const BisectSubject chosen = bisect_subject(options);
  const Publisher publisher("bisect", options);
  const int devices = devices_for({chosen.subject}, options);
  check_step(options, devices);
  Environment environment = prepare_environment(options.environment, devices, neutral_variables());
  build_for_cases({chosen.subject}, environment);

  defer_interrupts();
  const std::string& overlay = options.bisect.overlay;
  const bisect::Step step = try_files(overlay, chosen, environment, options);
  deliver_interrupt();
  const Json report = publisher.complete(step.report);
  for (const Json& result : report.at("results")) show(account_of(result, report));
  publisher.publish(report);
  const bisect::Behaviour behaviour = behaviour_in(step, options.bisect.signature);
  const std::string key =
      selection_digest({chosen.subject}) + rerun_command("", options, environment);
  const bisect::Commits commits(overlay.empty() ? "." : overlay,
                                cache_root() / "bisections" / ("commits-" + digest(key) + ".json"));
  if (behaviour.state == bisect::Point::State::kFailed)
    commits.record(commits.head(), behaviour.symptom);
  return answer_git(behaviour, options.bisect,
                    [&] { return failure_to_follow(commits, chosen, environment, options); });
}

}  // namespace crosswire
