#include <fmt/format.h>

#include <atomic>
#include <csignal>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"
#include "harness/execute/log_folder.h"

namespace crosswire {
namespace {

std::atomic<pid_t> running_command = 0;

extern "C" void forward_signal(int signal) { kill(running_command, signal); }

}  // namespace

int exec_command(const Options& options) {
  Environment environment = prepare_environment(
      options.environment, options.count.value_or(kMinDevices), inherited_variables());
  announce_choice(options, environment);
  const fs::path program = prepare_command(options.command.at(0), environment);
  Command command{options.command, environment.variables};
  command.arguments[0] = program;
  const bool is_real = environment.provider.has(Capability::kRealCuda);
  if (!is_real) preload("libcrosswire_attach.so", command.variables);

  TemporaryFolder scratch;
  scratch.guard();
  const LogFolder log(scratch.path());
  for (const auto& [name, value] : log.variables(true)) command.variables[name] = value;
  command.variables.erase("CROSSWIRE_PROBES");
  // Inductor's keys need not tell our devices from real ones, so each provider has a folder.
  std::string& cache = command.variables["TORCHINDUCTOR_CACHE_DIR"];
  if (cache.empty()) {
    cache = scratch.path() / "inductor";
  } else if (environment.provider.name != kNative) {
    cache += "/crosswire-" + environment.provider.name;
  }

  running_command = spawn(command);
  const Watchdog watchdog(R"(kill -TERM "$1")", std::to_string(running_command));
  std::signal(SIGINT, SIG_IGN);  // The terminal sends it to the command too.
  for (const int signal : {SIGTERM, SIGHUP}) std::signal(signal, forward_signal);
  const int status = wait_for(running_command);

  const Trace trace(log.read(running_command), running_command, {Ending::Kind::kExited, status});
  const Findings findings = diagnose(trace);
  const Decision decision = decide(trace, findings,
                                   {.subject = Policy::Subject::kSuite,
                                    .devices = environment.devices,
                                    .sees_devices = !is_real});
  // A command that failed has said why itself.
  if (decision.verdict == Verdict::kSkip || (decision.verdict != Verdict::kPass && status == 0)) {
    fmt::print(stderr, "crosswire: {}: {}\n", name_of(decision.verdict),
               printable(decision.message));
  }
  const int code = exit_code_for({{decision.verdict}});
  return code == kExitFailed && status != 0 && status != kExitNothingJudged ? status : code;
}

}  // namespace crosswire
