#include <fmt/format.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/catalog/header.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/cli/save.h"
#include "harness/env/dependencies.h"
#include "harness/env/reference.h"
#include "harness/report/json_report.h"

namespace crosswire {
namespace {

Header header_of(const fs::path& script) {
  // Python also runs a folder or an archive that has a __main__.py.
  if (fs::is_directory(script) || script.extension() == ".zip" || script.extension() == ".pyz") {
    return Header();
  }
  try {
    return parse_script_header(read_file(script));
  } catch (const HeaderError& error) {
    throw UsageError(fmt::format("{}:{}: {}", script.string(), error.line, error.what()));
  } catch (const std::system_error& error) {
    throw UsageError(error.what());
  }
}

// The command line as a case that expects nothing.
Case subject_of(const Options& options) {
  const std::vector<std::string>& words = options.command;
  const bool is_module = !words.empty() && words[0] == "-m";
  if (words.size() <= static_cast<size_t>(is_module)) {
    throw UsageError("check: name a script, or -m MODULE");
  }
  Case subject;
  if (is_module) {
    subject.module = words[1];
    subject.id = "-m " + words[1];
  } else {
    // Reading a pipe for its header would leave Python nothing to run.
    if (!fs::is_regular_file(words[0]) && !fs::is_directory(words[0])) {
      throw UsageError(fmt::format("check: there is no file {}", shell_quote(words[0])));
    }
    subject.id = words[0];
    subject.path = fs::current_path() / words[0];
    subject.header = header_of(subject.path);
  }
  Header& header = subject.header;
  const auto arguments = words.begin() + (is_module ? 2 : 1);
  if (arguments != words.end()) header.arguments.assign(arguments, words.end());
  header.as_check = true;
  header.known.clear();
  return subject;
}

std::string rerun_check(const Options& options, const Environment& environment) {
  std::string command = "crosswire check" + repeated_options(options, environment);
  if (options.command[0] != "-m" && options.command[0].starts_with('-')) command += " --";
  for (const std::string& word : options.command) command += ' ' + shell_quote(word);
  return command;
}

}  // namespace

int check_command(const Options& options) {
  const Case subject = subject_of(options);
  const fs::path destination = options.save.empty() ? "" : prepare_to_save(subject, options);
  if (!options.json.empty()) check_writable(options.json);
  EnvironmentChoice choice = options.environment;
  if (choice.torch.empty() && choice.python.empty()) choice.torch = pinned_release(subject.header);

  Environment environment = prepare_environment(
      choice, options.count.value_or(subject.header.devices), callers_variables());
  announce_choice(options, environment);
  build_for_cases({subject}, environment);
  ConsoleStyle style = console_style(environment);
  style.repeats_output = false;
  RunSettings settings = options.run;
  settings.attached = true;

  defer_interrupts();
  const Report report = run_cases({subject}, environment, settings, [&](Result& result) {
    result.rerun = rerun_check(options, environment);
    show(format_result(result, style));
  });
  show(format_check_summary(report, style));
  if (!options.json.empty()) write_file(options.json, serialised(report_json(report)));
  if (!destination.empty() && !report.results.empty()) {
    save_as_case(subject, report.results[0], destination, options, environment);
  }
  deliver_interrupt();
  return exit_code(report, /*strict=*/false);
}

}  // namespace crosswire
