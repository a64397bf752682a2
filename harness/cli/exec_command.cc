#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"
#include "harness/env/reference.h"

namespace crosswire {
namespace {

std::atomic<pid_t> running_command = 0;

extern "C" void forward_signal(int signal) { kill(running_command, signal); }

}  // namespace

int exec_command(const Options& options) {
  Environment environment = prepare_environment(
      options.environment, options.count.value_or(kMinDevices), inherited_variables());
  announce_choice(options, environment);
  add_python_package(environment);
  if (const Built& package = environment.python_package; package.path.empty()) {
    fmt::print(stderr, "crosswire: `import crosswire` will not work: {}\n", package.obstacle);
  }
  Command command{options.command, environment.variables};
  const auto program = find_program(command.arguments.at(0), command.variables["PATH"]);
  if (!program)
    throw UsageError(
        fmt::format("exec: there is no program {}", shell_quote(command.arguments[0])));
  command.arguments[0] = *program;

  if (!environment.provider.is_real()) {
    preload("libcrosswire_attach.so", command.variables);
  } else if (options.launch_check) {
    preload("libcrosswire_launches.so", command.variables);
  }

  TemporaryFolder scratch;
  scratch.guard();
  const fs::path gap_log = scratch.path() / "gaps";
  command.variables["CROSSWIRE_GAP_LOG"] = gap_log;
  // Inductor's keys do not tell emulated devices from real ones, so the user's cache stays apart.
  command.variables.try_emplace("TORCHINDUCTOR_CACHE_DIR", scratch.path() / "inductor");
  running_command = spawn(command);
  const Watchdog watchdog(R"(kill -TERM "$1")", std::to_string(running_command));
  std::signal(SIGINT, SIG_IGN);  // The terminal sends it to the command too.
  for (const int signal : {SIGTERM, SIGHUP}) std::signal(signal, forward_signal);
  const int status = wait_for(running_command);
  if (!fs::exists(gap_log)) return status;

  const std::string log = read_file(gap_log);
  const auto gaps = split(trim(log), '\n');
  for (const std::string_view gap : std::set(gaps.begin(), gaps.end())) {
    fmt::print(stderr, "crosswire: the {} provider lacks {}\n", environment.provider.name,
               printable(gap));
  }
  return kExitNothingJudged;
}

}  // namespace crosswire
