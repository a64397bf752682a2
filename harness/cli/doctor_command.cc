#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/catalog/catalog.h"
#include "harness/cli/commands.h"
#include "harness/provision/folders.h"

namespace crosswire {
namespace {

void row(std::string_view name, const std::string& value) {
  fmt::print("{:<12}{}\n", name, replace_all(printable(value), "\n", "\n            "));
  std::fflush(stdout);
}

void report_cases(const std::vector<Case>& cases, const Environment& environment) {
  std::vector<std::string> obstacles;
  for (const Case& subject : cases) {
    if (const auto refusal = refuse_to_run(subject, environment)) {
      obstacles.push_back(fmt::format("\n{}: {}", subject.id, refusal->message));
    }
  }
  row("cases", fmt::format("{} of {} can run{}", cases.size() - obstacles.size(), cases.size(),
                           fmt::join(obstacles, "")));
}

void write_resource_file(const fs::path& file) {
  check_writable(file, "--resource-file");
  const Machine machine = survey_machine();
  if (machine.gpus.empty()) {
    throw Unusable(
        fmt::format("--resource-file: there is no GPU to share out, as {}; run CTest "
                    "without one",
                    machine.absence));
  }
  write_file(file, resource_file(machine.gpus));
}

}  // namespace

int doctor_command(const Options& options) {
  const std::vector<Case> cases = chosen_cases(options);
  if (!options.resource_file.empty()) write_resource_file(options.resource_file);
  row("crosswire", config::kVersion);
  row("cache", cache_root());
  const Environment environment = prepare_environment(
      options.environment, options.count.value_or(kMinDevices), neutral_variables());
  const Python& python = environment.python;
  row("python", fmt::format("{} at {}", python.version, python.executable.string()));
  row("torch", python.torch_version);
  row("compiler", environment.compiler);
  row("runtime", environment.runtime);
  row("provider", fmt::format("{}, with {} devices, as {}", environment.provider.name,
                              environment.devices, environment.provider.reason));
  for (const Gpu& gpu : environment.provider.gpus) row("gpu", gpu.name + ", " + gpu.uuid);
  report_cases(cases, environment);

  // The checks go through the same worker and probes as any case.
  defer_interrupts();
  const Report report = run_cases(
      find_cases({source_root() / "harness/cli/checks"}), environment, options.run,
      [](const Result& result) {
        row(result.id, result.verdict == Verdict::kPass ? "ok" : "FAILED: " + result.message);
      });
  deliver_interrupt();
  const BlindProbes unattached = blind_probes(report);
  if (unattached.empty()) row("probes", "all attached");
  for (const auto& [probe, reason] : unattached) {
    row("probes", fmt::format("{} could not attach: {}", probe, reason));
  }
  return count_of(report, Verdict::kPass) == report.results.size() ? kExitAsExpected
                                                                   : kExitNothingJudged;
}

}  // namespace crosswire
