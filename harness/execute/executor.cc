#include "harness/execute/executor.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <set>

#include "fixtures/common/visible.h"
#include "harness/base/errors.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/execute/log_folder.h"

namespace crosswire {
namespace {

constexpr double kDefaultTimeoutSeconds = 300;
constexpr double kNoTimeoutSeconds = 1e6;
constexpr double kSupervisorGraceSeconds = 30;
constexpr double kLogCheckSeconds = 0.25;
// Each holds a PyTorch of its own, so a library with many `env` tables must not keep them all.
constexpr size_t kMaxWorkers = 8;

// A worker, and the program that it starts for a case unless it runs the case itself.
struct Commands {
  std::vector<std::string> worker;
  std::vector<std::string> program;
};

bool needs_launcher(const Header& header) { return header.nodes > 1 || header.ranks > 0; }

Commands commands_for(const Case& subject, const Environment& environment, bool no_fork) {
  const std::string worker = environment.runtime / "bin/crosswire-worker";
  const std::string python = environment.python.executable;
  if (subject.language == Language::kCpp) {
    const std::string cases = environment.programs.at(subject.path.parent_path()).path;
    // A library that it links may start CUDA as it loads, and CUDA does not survive a fork.
    if (no_fork || environment.provider.has(Capability::kRealCuda))
      return {{worker}, {cases, subject.path}};
    return {{cases, "--serve"}, {}};
  }
  if (!subject.header.as_check) {
    if (!no_fork) return {{worker, python}, {}};
    return {{worker}, {python, "-m", "crosswire_probes.script", subject.path}};
  }
  std::vector<std::string> program = {python, subject.path};
  if (subject.path.extension() == ".ipynb") {
    program = {python, "-m", "crosswire_probes.notebook", subject.path};
  }
  if (subject.header.shift) program = {python, "-m", "crosswire_shift", subject.path};
  if (!subject.program.empty()) program = {subject.program};
  if (!subject.module.empty()) program = {python, "-m", subject.module};
  program.insert(program.end(), subject.header.arguments.begin(), subject.header.arguments.end());
  if (needs_launcher(subject.header)) {
    program.insert(program.begin(), {python, "-m", "crosswire_probes.launcher"});
  }
  return {{worker}, program};
}

Variables variables_for(const Case& subject, const Environment& environment) {
  Variables variables = subject.header.environment;
  if (const auto added = environment.additions.find(subject.id);
      added != environment.additions.end()) {
    variables["PYTHONPATH"] =
        environment.variables.at("PYTHONPATH") + ':' + added->second.site.string();
  }
  return variables;
}

Request make_request(const Case& subject, const Variation& variation, double timeout_seconds,
                     const RunSettings& settings, const fs::path& folder) {
  const bool attached = settings.attached;
  for (const char* name : {"work", "tmp"}) fs::create_directory(folder / name);
  Request request{
      subject.path,
      {},
      attached || settings.in_callers_folder ? fs::current_path() : folder / "work",
      timeout_seconds,
      {{"TORCHINDUCTOR_CACHE_DIR", folder / "inductor"}, {"TRITON_CACHE_DIR", folder / "triton"}},
      attached && variation.forced_miss.empty()};
  request.environment.merge(LogFolder(folder).variables(!subject.program.empty()));
  if (!attached) request.environment["TMPDIR"] = folder / "tmp";
  if (settings.no_fork) {
    request.environment["CROSSWIRE_HEADER_DIR"] = folder / "headers";
    request.environment["CROSSWIRE_KERNEL_DIR"] = folder / "kernels";
  }
  if (const Header& header = subject.header; needs_launcher(header)) {
    request.environment["CROSSWIRE_LAUNCH"] = fmt::format("{} {}", header.nodes, header.ranks);
  }
  if (!variation.fault.empty()) request.environment["CROSSWIRE_FAULT"] = variation.fault;
  if (!variation.forced_miss.empty()) {
    request.environment["CROSSWIRE_FORCE_MISS"] = variation.forced_miss;
  }
  return request;
}

// The worker has not started CUDA, so each case that it forks can have GPUs of its own.
void give_gpus(const std::vector<Gpu>& gpus, const Header& header, Request& request) {
  if (const auto own = header.environment.find(kVisibleDevices); own != header.environment.end()) {
    request.environment.insert(*own);
  }
  lease_gpus(gpus, request.environment);
}

// False if the case must be stopped.
bool ends_by_itself(const Fd& supervisor, double seconds, const LogFolder& log) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!wait_until_readable(supervisor.get(), kLogCheckSeconds)) {
    if (pending_interrupt() != 0 || std::chrono::steady_clock::now() > deadline ||
        log.is_past_limit()) {
      return false;
    }
  }
  return true;
}

void await_ending(const Fd& supervisor, const LogFolder& log, Execution& execution) {
  const bool was_stopped =
      !ends_by_itself(supervisor, execution.timeout_seconds + kSupervisorGraceSeconds, log);
  if (was_stopped) {
    shutdown(supervisor.get(), SHUT_WR);
    const timeval limit = {5, 0};
    setsockopt(supervisor.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  }
  if (const auto ended = receive_packet(supervisor.get())) {
    execution.ending = decode_ending(*ended);
  } else {
    kill(-execution.pid, SIGKILL);  // The supervisor is not there to do it.
  }
  if (pending_interrupt() != 0 && execution.ending.kind != Ending::Kind::kExited) {
    execution.ending.kind = Ending::Kind::kInterrupted;
  }
}

}  // namespace

Executor::Executor(const Environment& environment, const RunSettings& settings)
    : environment_(environment), settings_(settings), gpus_(environment.provider.gpus) {
  scratch_.guard();
}

void Executor::start_workers(const std::vector<Case>& cases) {
  std::set<std::vector<std::string>> plain;
  std::set<std::pair<std::vector<std::string>, Variables>> early;
  const size_t spare_cores = std::min<size_t>(settings_.jobs, kMaxWorkers / 2) - 1;
  for (const Case& subject : cases) {
    if (subject.language == Language::kCpp) continue;  // Its program may not have been built.
    const auto command = commands_for(subject, environment_, settings_.no_fork).worker;
    const Variables variables = variables_for(subject, environment_);
    plain.insert(command);
    if (!variables.empty() && early.size() < spare_cores) early.emplace(command, variables);
  }
  // One that fails is started again for its cases, which then report it.
  for (const auto& [command, variables] : early) {
    early_starts_.push_back(
        std::async(std::launch::async, &WorkerProcess::start, worker_for(command, variables)));
  }
  for (const auto& command : plain) worker_for(command, {})->start();
}

std::shared_ptr<WorkerProcess> Executor::worker_for(const std::vector<std::string>& command,
                                                    const Variables& variables) {
  const std::scoped_lock lock(mutex_);
  Worker& worker = workers_[{command, variables}];
  worker.last_used = ++uses_;
  if (!worker.process) {
    worker.process =
        std::make_shared<WorkerProcess>(environment_, command, settings_.attached, variables,
                                        scratch_.path() / fmt::format("worker-{}", uses_));
  }
  if (workers_.size() > kMaxWorkers) {
    // It lasts until the cases that it is running have ended.
    workers_.erase(std::ranges::min_element(
        workers_, {}, [](const auto& entry) { return entry.second.last_used; }));
  }
  return worker.process;
}

Execution Executor::execute(const Case& subject, const Variation& variation) {
  Execution execution;
  execution.timeout_seconds =
      settings_.timeout_seconds.value_or(subject.header.timeout_seconds.value_or(
          settings_.attached ? kNoTimeoutSeconds : kDefaultTimeoutSeconds));
  try {
    const TemporaryFolder folder(scratch_.path());
    const LogFolder log(folder.path());
    Request request =
        make_request(subject, variation, execution.timeout_seconds, settings_, folder.path());
    const Commands commands =
        commands_for(subject, environment_, settings_.no_fork || variation.fresh);
    request.command = commands.program;
    std::optional<GpuPool::Lease> lease;
    if (environment_.provider.name == kNative) {
      lease.emplace(gpus_, environment_.devices);
      give_gpus(lease->gpus(), subject.header, request);
    }
    const auto worker = worker_for(commands.worker, variables_for(subject, environment_));
    const auto [supervisor, pid] = worker->submit(request);
    execution.pid = pid;
    const auto started = std::chrono::steady_clock::now();
    await_ending(supervisor, log, execution);
    execution.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
    execution.events = log.read(pid);
  } catch (const LogError& error) {
    execution.problem = fmt::format("the program's events cannot be read: {}", error.what());
  } catch (const std::exception& error) {
    execution.problem = error.what();
  }
  return execution;
}

}  // namespace crosswire
