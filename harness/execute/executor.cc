#include "harness/execute/executor.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/run/source_lines.h"

namespace crosswire {
namespace {

constexpr double kDefaultTimeoutSeconds = 300;
constexpr double kNoTimeoutSeconds = 1e6;
constexpr double kSupervisorGraceSeconds = 30;
constexpr double kLogCheckSeconds = 0.25;
// Each holds a PyTorch of its own, so a library with many `env` tables must not keep them all.
constexpr size_t kMaxWorkers = 8;
constexpr std::array kLogs = {"events", "gaps"};

// A worker, and the program that it starts for a case unless it runs the case itself.
struct Commands {
  std::vector<std::string> worker;
  std::vector<std::string> program;
};

Commands commands_for(const Case& subject, const Environment& environment, bool no_fork) {
  const std::string worker = environment.runtime / "bin/crosswire-worker";
  const std::string python = environment.python.executable;
  if (subject.language == Language::kCpp) {
    const std::string cases = environment.programs.at(subject.path.parent_path()).path;
    // A library that it links may start CUDA as it loads, and CUDA does not survive a fork.
    if (no_fork || environment.provider.is_real()) return {{worker}, {cases, subject.path}};
    return {{cases, "--serve"}, {}};
  }
  if (!subject.header.as_check) {
    if (!no_fork) return {{worker, python}, {}};
    return {{worker}, {python, "-m", "crosswire_probes.script", subject.path}};
  }
  std::vector<std::string> program = {python, subject.path};
  if (!subject.module.empty()) program = {python, "-m", subject.module};
  program.insert(program.end(), subject.header.arguments.begin(), subject.header.arguments.end());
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

Request make_request(const Attempt& attempt, const Variation& variation,
                     const RunSettings& settings, const fs::path& folder) {
  const bool attached = settings.attached;
  for (const char* name : {"work", "tmp"}) fs::create_directory(folder / name);
  Request request{attempt.script,
                  {},
                  attached || settings.in_callers_folder ? fs::current_path() : folder / "work",
                  attempt.timeout_seconds,
                  {{"CROSSWIRE_EVENTS", folder / "events"},
                   {"CROSSWIRE_GAP_LOG", folder / "gaps"},
                   {"TORCHINDUCTOR_CACHE_DIR", folder / "inductor"},
                   {"TRITON_CACHE_DIR", folder / "triton"}},
                  attached && variation.forced_miss.empty()};
  if (!attached) request.environment["TMPDIR"] = folder / "tmp";
  if (settings.no_fork) {
    request.environment["CROSSWIRE_HEADER_DIR"] = folder / "headers";
    request.environment["CROSSWIRE_KERNEL_DIR"] = folder / "kernels";
  }
  if (!variation.fault.empty()) request.environment["CROSSWIRE_FAULT"] = variation.fault;
  if (!variation.forced_miss.empty()) {
    request.environment["CROSSWIRE_FORCE_MISS"] = variation.forced_miss;
  }
  return request;
}

// The worker has not started CUDA, so each case that it forks can have GPUs of its own.
void give_gpus(const std::vector<Gpu>& gpus, const Header& header, Request& request) {
  const auto own = header.environment.find("CUDA_VISIBLE_DEVICES");
  request.environment["CUDA_VISIBLE_DEVICES"] =
      own == header.environment.end() ? visible_devices(gpus) : visible_devices(gpus, own->second);
}

bool is_past_limit(const fs::path& log) {
  std::error_code absent;
  const uintmax_t bytes = fs::file_size(log, absent);
  return !absent && bytes > kMaxLogMebibytes << 20U;
}

// False if the case must be stopped.
bool ends_by_itself(const Fd& supervisor, double seconds, const fs::path& folder) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!wait_until_readable(supervisor.get(), kLogCheckSeconds)) {
    if (pending_interrupt() != 0 || std::chrono::steady_clock::now() > deadline ||
        std::ranges::any_of(kLogs, [&](const char* log) { return is_past_limit(folder / log); })) {
      return false;
    }
  }
  return true;
}

void await_ending(const Fd& supervisor, const fs::path& folder, Attempt& attempt) {
  if (!ends_by_itself(supervisor, attempt.timeout_seconds + kSupervisorGraceSeconds, folder)) {
    shutdown(supervisor.get(), SHUT_WR);
    const timeval limit = {5, 0};
    setsockopt(supervisor.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  }
  if (const auto ended = receive_packet(supervisor.get())) {
    attempt.ending = decode_ending(*ended);
  } else {
    kill(-attempt.pid, SIGKILL);  // The supervisor is not there to do it.
  }
}

std::string read_log(const fs::path& path) {
  if (!fs::exists(path)) return {};
  if (is_past_limit(path)) {
    throw Unusable(fmt::format("the case's {} are more than {} MiB", path.filename().string(),
                               kMaxLogMebibytes));
  }
  return read_file(path);
}

// Events may have been lost, and a lost one can turn a failure into a pass.
void refuse_full_disk(const fs::path& folder) {
  const fs::space_info space = fs::space(folder);
  // A file system with no size, such as ramfs, has none free either.
  if (space.capacity == 0 || (geteuid() == 0 ? space.free : space.available) > 0) return;
  throw Unusable(fmt::format("the disk that holds {} is full; free some space, or set TMPDIR",
                             fs::temp_directory_path().string()));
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

Attempt Executor::execute(const Case& subject, const Variation& variation) {
  Attempt attempt;
  attempt.script = subject.path;
  attempt.timeout_seconds =
      settings_.timeout_seconds.value_or(subject.header.timeout_seconds.value_or(
          settings_.attached ? kNoTimeoutSeconds : kDefaultTimeoutSeconds));
  attempt.as_check = subject.header.as_check;
  try {
    const TemporaryFolder folder(scratch_.path());
    Request request = make_request(attempt, variation, settings_, folder.path());
    const Commands commands = commands_for(subject, environment_, settings_.no_fork);
    request.command = commands.program;
    std::optional<GpuPool::Lease> lease;
    if (environment_.provider.name == kNative) {
      lease.emplace(gpus_, environment_.devices);
      give_gpus(lease->gpus(), subject.header, request);
    }
    const auto worker = worker_for(commands.worker, variables_for(subject, environment_));
    const auto [supervisor, pid] = worker->submit(request);
    attempt.pid = pid;
    const auto started = std::chrono::steady_clock::now();
    await_ending(supervisor, folder.path(), attempt);
    attempt.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
    refuse_full_disk(folder.path());
    attempt.events = parse_events(read_log(folder.path() / "events"));
    drop_launches_of(settings_.allowed_kernels, attempt.events);
    drop_launches_of(subject.header.allowed_kernels, attempt.events);
    add_source_lines(attempt.events, environment_);
    const std::string gaps = read_log(folder.path() / "gaps");
    for (const std::string_view gap : split(gaps, '\n')) {
      if (!gap.empty()) attempt.gaps.emplace_back(gap);
    }
  } catch (const std::exception& error) {
    attempt.mishap = error.what();
  }
  return attempt;
}

}  // namespace crosswire
