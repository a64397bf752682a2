#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"
#include "harness/env/reference.h"
#include "harness/report/console.h"
#include "harness/report/json_report.h"

namespace crosswire {
namespace {

std::string rerun_command(const Result& result, const Options& options,
                          const Environment& environment) {
  std::string command = "crosswire run";
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) command += fmt::format(" {} {}", flag, shell_quote(value));
  };
  const bool looks_like_a_flag = result.id.starts_with('-');
  if (!looks_like_a_flag) command += ' ' + shell_quote(result.id);
  add("--torch", options.environment.torch);
  add("--python", options.environment.python);
  if (options.environment.provider != "auto") add("--devices", options.environment.provider);
  add("--peer-access", options.environment.peer_access);
  if (environment.devices != kMinDevices) add("--count", std::to_string(environment.devices));
  if (options.run.timeout_seconds) add("--timeout", fmt::to_string(*options.run.timeout_seconds));
  for (const std::string& folder : options.case_folders) add("--cases", folder);
  for (const std::string& kernel : options.run.allowed_kernels) add("--allow-kernel", kernel);
  if (options.run.faults) command += " --faults";
  if (looks_like_a_flag) add("--", result.id);
  return command;
}

ConsoleStyle console_style(const Environment& environment) {
  Variables variables = inherited_variables();
  return {
      fmt::format("torch {}, {} x{}", environment.python.torch_version, environment.provider.name,
                  environment.devices),
      {environment.python.torch_root.parent_path(), fs::current_path()},
      isatty(STDOUT_FILENO) != 0 && variables["NO_COLOR"].empty() && variables["TERM"] != "dumb"};
}

// Output that nobody reads any more must not cost the run its JSON report.
void show(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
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
  if (!options.json.empty()) write_file(options.json, format_json(report));
  deliver_interrupt();
  return exit_code(report, options.strict);
}

}  // namespace crosswire
