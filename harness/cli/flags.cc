#include "harness/cli/flags.h"

#include "harness/provision/releases.h"

namespace crosswire {
namespace {

CLI::Validator positive_seconds() {
  return {[](const std::string& value) {
            const double seconds = std::strtod(value.c_str(), nullptr);
            return seconds >= 0.001 && seconds <= 1e6
                       ? ""
                       : "expected 0.001 to 1000000 seconds, got " + value;
          },
          ""};
}

}  // namespace

CLI::Validator not_empty() {
  return {[](const std::string& value) { return value.empty() ? "the value is empty" : ""; }, ""};
}

CLI::Option* add_text(CLI::App& command, const char* flag, const char* type, std::string& value,
                      const char* help) {
  return command.add_option(flag, value, help)->type_name(type)->check(not_empty());
}

void add_device_options(CLI::App& command, Options& options) {
  EnvironmentChoice& choice = options.environment;
  add_text(command, "--index", "URL", choice.index,
           "Take releases from this index of wheels, or from `pypi`")
      ->check([](const std::string& index) {
        return index == kPypi || index.find("://") != index.npos ? "" : "expected a URL, or pypi";
      });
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

void add_environment_options(CLI::App& command, Options& options) {
  EnvironmentChoice& choice = options.environment;
  CLI::Option* torch = add_text(command, "--torch", "VERSION", choice.torch,
                                "A PyTorch release or wheel, set up on first use");
  CLI::Option* python =
      add_text(command, "--python", "PATH", choice.python, "An interpreter that has PyTorch");
  add_device_options(command, options);
  python->excludes(torch)->excludes("--index");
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

void add_selection(CLI::App& command, Options& options) {
  command.add_option("PATTERN", options.patterns, "Ids, folders of ids or globs (default: all)");
  add_case_folders(command, options);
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

void add_jobs(CLI::App& command, Options& options) {
  command
      .add_option("-j,--jobs", options.run.jobs, "Cases at a time (default: the cores, up to 8)")
      ->check(CLI::Range(1, 256));
}

void add_repeat(CLI::App& command, Options& options) {
  command.add_option("--repeat", options.run.repeat, "Run each case this many times")
      ->check(CLI::Range(1, 10000));
}

void add_seed(CLI::App& command, Options& options, const char* help) {
  command.add_option("--seed", options.environment.seed, help)
      ->check(CLI::Range(int64_t{0}, int64_t{UINT32_MAX}).description(""));
}

void add_reports(CLI::App& command, Options& options) {
  add_json(command, options);
  add_text(command, "--junit", "FILE", options.junit, "Write JUnit XML too");
  add_text(command, "--html", "FILE", options.html, "Write one self-contained page too");
  add_text(command, "--markdown", "FILE", options.markdown, "Write a summary in Markdown too");
  command.add_flag("--github", options.github,
                   "Annotate a GitHub Actions job, and add to its summary");
}

void add_gate(CLI::App& command, Options& options) {
  command.add_flag("--strict", options.strict, "Fail on known, fixed and skip too");
  command.add_flag("--no-skips", options.no_skips, "Fail on skip too");
  add_text(command, "--baseline", "FILE", options.baseline,
           "Fail only on what is newly wrong since this JSON report");
}

void add_range(CLI::App& command, Options& options) {
  RangeOptions& range = options.range;
  add_text(command, "--from", "VERSION", range.from,
           "The oldest build (default: the oldest there is)");
  add_text(command, "--to", "VERSION", range.to, "The newest build (default: the newest there is)");
  CLI::Option* releases =
      command.add_option("--releases", range.releases, "These alone, the oldest first")
          ->type_name("A,B,...")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->check(not_empty());
  add_text(command, "--builds", "FILE", range.builds,
           "Those that it lists: releases, wheels or interpreters")
      ->excludes(releases);
}

}  // namespace crosswire
