#include "harness/run/executor.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <chrono>
#include <csignal>

#include "harness/base/errors.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/run/source_lines.h"

namespace crosswire {
namespace {

constexpr double kDefaultTimeoutSeconds = 300;
constexpr double kNoTimeoutSeconds = 1e6;
constexpr double kSupervisorGraceSeconds = 30;
constexpr std::uintmax_t kMaxLogMebibytes = 64;

// Empty for a script that the worker itself runs.
std::vector<std::string> command_for(const Case& subject, const Environment& environment) {
  if (subject.language == Language::kCpp) {
    return {environment.programs.at(subject.path.parent_path()).path, subject.path};
  }
  if (!subject.header.as_check) return {};
  std::vector<std::string> command = {environment.python.executable, subject.path};
  if (!subject.module.empty()) command = {environment.python.executable, "-m", subject.module};
  command.insert(command.end(), subject.header.arguments.begin(), subject.header.arguments.end());
  return command;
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

void await_ending(const Fd& supervisor, Attempt& attempt) {
  const auto started = receive_packet(supervisor.get());
  if (!started) return;
  attempt.pid = std::stoi(started->fields.at(0));
  if (!wait_until_readable(supervisor.get(), attempt.timeout_seconds + kSupervisorGraceSeconds)) {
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
  if (fs::file_size(path) > kMaxLogMebibytes << 20U) {
    throw Unusable(fmt::format("the case's {} are more than {} MiB", path.filename().string(),
                               kMaxLogMebibytes));
  }
  return read_file(path);
}

}  // namespace

Executor::Executor(const Environment& environment, const RunSettings& settings)
    : environment_(environment), settings_(settings), gpus_(environment.provider.gpus) {}

void Executor::check_environment(const Case& subject) { worker_for(subject, {}).start(); }

WorkerProcess& Executor::worker_for(const Case& subject, const Variables& variables) {
  // A fresh interpreter is a program like any other.
  const Language language = subject.header.as_check ? Language::kCpp : subject.language;
  const std::scoped_lock lock(mutex_);
  auto& worker = workers_[{language, variables}];
  if (!worker) {
    worker = std::make_unique<WorkerProcess>(
        environment_, language, settings_.attached, variables,
        scratch_.path() / fmt::format("worker-{}", workers_.size()));
  }
  return *worker;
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
    request.command = command_for(subject, environment_);
    std::optional<GpuPool::Lease> lease;
    if (environment_.provider.name == kNative) {
      lease.emplace(gpus_, environment_.devices);
      give_gpus(lease->gpus(), subject.header, request);
    }
    const Fd supervisor = worker_for(subject, variables_for(subject, environment_)).submit(request);
    const auto started = std::chrono::steady_clock::now();
    await_ending(supervisor, attempt);
    attempt.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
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
