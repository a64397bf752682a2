#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/env/reference.h"
#include "harness/report/json_report.h"

namespace crosswire {
namespace {

std::string rerun_command(const Result& result, const Options& options,
                          const Environment& environment) {
  const std::string flags =
      repeated_options(options, environment) + (options.run.faults ? " --faults" : "");
  const std::string id = shell_quote(result.id);
  return result.id.starts_with('-') ? fmt::format("crosswire run{} -- {}", flags, id)
                                    : fmt::format("crosswire run {}{}", id, flags);
}

}  // namespace

int run_command(const Options& options) {
  std::vector<Case> cases = chosen_cases(options);
  if (options.run.faults) {
    std::erase_if(cases,
                  [](const Case& one) { return one.header.faults.empty() && one.defect.empty(); });
    if (cases.empty())
      throw Unusable("none of these cases declares a fault, so nothing was judged");
  }
  if (!options.json.empty()) check_writable(options.json);
  int needed = kMinDevices;
  for (const Case& one : cases) needed = std::max(needed, one.header.devices);

  Environment environment =
      prepare_environment(options.environment, options.count.value_or(needed), neutral_variables());
  announce_choice(options, environment);
  build_for_cases(cases, environment);
  const ConsoleStyle style = console_style(environment);
  fmt::print(stderr, "crosswire: running {} case{} on {}\n", cases.size(),
             cases.size() == 1 ? "" : "s", style.setting);

  defer_interrupts();
  const Report report = run_cases(cases, environment, options.run, [&](Result& result) {
    result.rerun = rerun_command(result, options, environment);
    show(format_result(result, style));
  });
  show(format_summary(report, style));
  if (!options.json.empty()) write_file(options.json, serialised(report_json(report)));
  deliver_interrupt();
  return exit_code(report, options.strict);
}

}  // namespace crosswire
