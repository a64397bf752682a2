// One step of `git bisect run`: 0 is the old behaviour, 1 the new, and 125 a commit to skip.
#include <fmt/format.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/cli/bisect_subject.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/env/reference.h"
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

int answer_git(const bisect::Reading& reading, const BisectOptions& options) {
  using State = bisect::Point::State;
  const bool failed = reading.state == State::kFailed;
  std::string obstacle;
  if (reading.state == State::kUnjudged) {
    obstacle = "it could not be judged";
  } else if (failed && !options.overlay.empty() && is_misfit(reading.detail) &&
             !reading.has_signature) {
    obstacle = "its files do not fit this binary";
  } else if (failed && !options.signature.empty() && !reading.has_signature) {
    obstacle = "it fails without that signature";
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
  bisect::Observation observation;
  {
    const TemporaryFolder site;
    if (const std::string& checkout = options.bisect.overlay; !checkout.empty()) {
      const size_t replaced = lay_over(checkout, site.path(), environment);
      fmt::print(stderr, "crosswire: Python files that differ from torch {}'s: {}\n",
                 environment.python.torch_version, replaced);
    }
    observation = observe(chosen, environment, options);
  }
  deliver_interrupt();
  const Json report = publisher.complete(observation.report);
  for (const Json& result : report.at("results")) show(account_of(result, report));
  publisher.publish(report);
  return answer_git(read_observation(observation, options.bisect.signature), options.bisect);
}

}  // namespace crosswire
