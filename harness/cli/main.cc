#include <fmt/format.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"

namespace crosswire {
namespace {

// The cores that this process may use, which in a container are fewer than the machine's.
int default_jobs() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, 8) : 1;
}

// An unset shell variable must not silently select the default.
CLI::Validator not_empty() {
  return {[](const std::string& value) { return value.empty() ? "the value is empty" : ""; }, ""};
}

CLI::Validator positive_seconds() {
  return {[](const std::string& value) {
            const double seconds = std::strtod(value.c_str(), nullptr);
            return seconds >= 0.001 && seconds <= 1e6
                       ? ""
                       : "expected 0.001 to 1000000 seconds, got " + value;
          },
          ""};
}

void add_environment_options(CLI::App& command, Options& options) {
  EnvironmentChoice& choice = options.environment;
  CLI::Option* torch =
      command.add_option("--torch", choice.torch, "A PyTorch release, set up on first use")
          ->type_name("VERSION")
          ->check(not_empty());
  command.add_option("--python", choice.python, "An interpreter that has PyTorch")
      ->type_name("PATH")
      ->check(not_empty())
      ->excludes(torch);
  command.add_option("--devices", choice.provider, "The device provider (default: auto)")
      ->check(CLI::IsMember({"auto", "native", "split", "emulated"}));
  command.add_option("--peer-access", choice.peer_access, "Between split devices (default: on)")
      ->check(CLI::IsMember({"on", "off"}));
  command
      .add_option("--count", options.count, "How many devices (default: 2, or what the cases need)")
      ->check(CLI::Range(kMinDevices, kMaxDevices));
  command.add_option("--memory", choice.memory, "Of each emulated device (default: 16GB)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->check(CLI::Range(uint64_t{1} << 10U, uint64_t{1} << 50U).description(""))
      ->type_name("SIZE");
}

void add_case_folders(CLI::App& command, Options& options) {
  command.add_option("--cases", options.case_folders, "Add a folder of your own cases")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

void add_json(CLI::App& command, Options& options) {
  command.add_option("--json", options.json, "Write the output as JSON too")
      ->type_name("FILE")
      ->check(not_empty());
}

void add_selection_and_json(CLI::App& command, Options& options) {
  command.add_option("PATTERN", options.patterns, "Ids, folders of ids or globs (default: all)");
  add_case_folders(command, options);
  add_json(command, options);
}

void add_judging_options(CLI::App& command, Options& options, const char* timeout) {
  command.add_option("--timeout", options.run.timeout_seconds, timeout)
      ->type_name("SECONDS")
      ->check(positive_seconds());
  command
      .add_option("--allow-kernel", options.run.allowed_kernels,
                  "Kernels that may cross devices, by name or glob")
      ->type_name("NAME")
      ->check(not_empty())
      ->allow_extra_args(false);
}

void add_check_options(CLI::App& check, Options& options) {
  add_environment_options(check, options);
  add_json(check, options);
  add_judging_options(check, options, "The limit for the script (default: its header's, or none)");
  CLI::Option* save = check.add_option("--save", options.save, "Save the script as a case")
                          ->type_name("ID")
                          ->check(not_empty());
  check.add_option("--cases", options.case_folders, "Where to save it (default: crosswire_cases)")
      ->type_name("DIR")
      ->expected(1)
      ->check(not_empty())
      ->needs(save);
  check.add_flag_callback(
      "--once", [&] { options.run.confirm = false; },
      "Never run the script again, to confirm a finding or try the saved case");
  check.footer("After the options: SCRIPT [ARG...], or -m MODULE [ARG...]");
}

// Takes what follows `check`'s own options off the command line, as all of that is the script's.
std::vector<std::string> take_script(const CLI::App& check, std::vector<std::string>& words) {
  if (words.empty() || words[0] != check.get_name()) return {};
  size_t end = 1;
  while (end < words.size() && words[end].starts_with('-') && words[end] != "-m" &&
         words[end] != "--") {
    const CLI::Option* option = check.get_option_no_throw(words[end++]);
    if (option && option->get_items_expected_min() > 0 && end < words.size()) ++end;
  }
  std::vector<std::string> script(words.begin() + static_cast<std::ptrdiff_t>(end), words.end());
  if (!script.empty() && script[0] == "--") script.erase(script.begin());
  words.resize(end);
  return script;
}

void add_jobs(CLI::App& command, Options& options) {
  command.add_option("-j,--jobs", options.run.jobs, "Cases at a time (default: the cores, up to 8)")
      ->check(CLI::Range(1, 256));
}

void add_hunt_options(CLI::App& hunt, Options& options) {
  hunt.add_option("--seed", options.hunt.seed, "Chooses the programs (default: 0)")
      ->check(CLI::NonNegativeNumber);
  hunt.add_option("--trials", options.hunt.trials, "How many programs (default: 80)")
      ->check(CLI::Range(1, 1000000));
  hunt.add_option("--cases", options.case_folders, "Where to save them (default: crosswire_cases)")
      ->type_name("DIR")
      ->expected(1)
      ->check(not_empty());
  add_environment_options(hunt, options);
  add_json(hunt, options);
  add_judging_options(hunt, options, "The limit for each program (default: 300)");
  add_jobs(hunt, options);
}

void add_run_options(CLI::App& run, Options& options) {
  add_judging_options(run, options, "The limit for each case (default: its header's, or 300)");
  add_jobs(run, options);
  run.add_option("--repeat", options.run.repeat, "Run each case this many times")
      ->check(CLI::Range(1, 10000));
  run.add_flag("--strict", options.strict, "Fail on known, fixed and skip too");
  run.add_flag("--faults", options.run.faults, "Check that each case catches its named faults");
}

int dispatch(int argc, char** argv) {
  Options options;
  options.run.jobs = default_jobs();
  CLI::App app(
      "Reproduces and explains PyTorch's wrong-device bugs, on any number of GPUs or none.",
      "crosswire");
  app.set_version_flag("--version", config::kVersion);
  app.require_subcommand(0, 1);

  CLI::App* run = app.add_subcommand("run", "Run cases");
  add_selection_and_json(*run, options);
  add_environment_options(*run, options);
  add_run_options(*run, options);
  CLI::App* check = app.add_subcommand("check", "Run any script or module, with the probes on");
  add_check_options(*check, options);
  CLI::App* list = app.add_subcommand("list", "Show the cases");
  add_selection_and_json(*list, options);
  list->add_option("--markdown", options.markdown, "Write a catalogue too")
      ->type_name("FILE")
      ->check(not_empty());
  CLI::App* hunt = app.add_subcommand("hunt", "Search small programs for new bugs");
  add_hunt_options(*hunt, options);
  CLI::App* doctor = app.add_subcommand("doctor", "Set up an environment and check that it works");
  add_environment_options(*doctor, options);
  add_case_folders(*doctor, options);
  doctor->add_option("--resource-file", options.resource_file, "Describe the GPUs for CTest")
      ->type_name("FILE")
      ->check(not_empty());
  CLI::App* exec = app.add_subcommand("exec", "Run any command on the devices, with no probes");
  add_environment_options(*exec, options);
  exec->add_option("COMMAND", options.command, "The command and its arguments, after --")
      ->required();
  // These two are the pytest plugin's. An empty group hides them.
  exec->add_flag("--launch-check", options.launch_check)->group("");
  CLI::App* findings = app.add_subcommand("findings")->group("");
  findings->add_option("LOG", options.command)->expected(2)->required();

  std::vector<std::string> words(argv + 1, argv + argc);
  options.command = take_script(*check, words);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitAsExpected : kExitUsage;
  }
  if (run->parsed()) return run_command(options);
  if (check->parsed()) return check_command(options);
  if (findings->parsed()) return findings_command(options);
  if (hunt->parsed()) return hunt_command(options);
  if (list->parsed()) return list_command(options);
  if (doctor->parsed()) return doctor_command(options);
  if (exec->parsed()) return exec_command(options);
  fmt::print(stderr, "{}", app.help());
  return kExitUsage;
}

int fail(const std::exception& error, int status) noexcept {
  std::fprintf(stderr, "crosswire: %s\n", printable(error.what()).c_str());
  return status;
}

}  // namespace
}  // namespace crosswire

int main(int argc, char** argv) {
  try {
    return crosswire::dispatch(argc, argv);
  } catch (const crosswire::UsageError& error) {
    return crosswire::fail(error, crosswire::kExitUsage);
  } catch (const std::exception& error) {
    return crosswire::fail(error, crosswire::kExitNothingJudged);
  }
}
