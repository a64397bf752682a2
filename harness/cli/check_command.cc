#include "harness/base/interrupt.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/cli/save.h"
#include "harness/cli/script.h"
#include "harness/env/dependencies.h"
#include "harness/env/reference.h"
#include "harness/report/document.h"
#include "harness/report/summary.h"

namespace crosswire {

int check_command(const Options& options) {
  Case subject = script_as_case(options);
  const std::filesystem::path destination =
      options.save.empty() ? "" : prepare_to_save(subject, options);
  const Publisher publisher("check", options);
  EnvironmentChoice choice = options.environment;
  if (choice.torch.empty() && choice.python.empty()) choice.torch = pinned_release(subject.header);
  if (subject.header.nodes > 1 && choice.provider == "auto") choice.provider = kEmulated;

  Environment environment =
      prepare_environment(choice, devices_for({subject}, options), callers_variables());
  announce_choice(options, environment);
  build_for_cases({subject}, environment);
  if (!subject.program.empty()) subject.program = prepare_command(subject.program, environment);
  ConsoleStyle style = console_style(environment);
  style.repeats_output = false;
  RunSettings settings = options.run;
  settings.attached = true;
  settings.confirm = options.confirm;

  defer_interrupts();
  const Report report = run_cases({subject}, environment, settings, [&](Result& result) {
    result.rerun = rerun_check(options, environment);
    show(format_result(result, style));
  });
  const Json document = publisher.complete(report_json(report));
  show(format_check_summary(document));
  publisher.publish(document);
  if (!destination.empty() && !report.interrupted) {
    save_as_case(subject, report.results[0], destination, options, environment);
  }
  deliver_interrupt();
  return exit_code_of(document);
}

}  // namespace crosswire
