#include "harness/execute/worker_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"

namespace crosswire {
namespace {

constexpr int kStartUpSeconds = 600;
constexpr int kMaxSubmissions = 3;

}  // namespace

WorkerProcess::WorkerProcess(const Environment& environment, std::vector<std::string> command,
                             bool attached, const Variables& extra, fs::path folder)
    : attached_(attached),
      command_{std::move(command), environment.variables},
      folder_(std::move(folder)) {
  fs::create_directories(folder_);
  Variables& variables = command_.variables;
  variables["CROSSWIRE_EVENTS"] = "";  // Each case names its own log.
  variables["CROSSWIRE_PROBES"] = "1";
  if (!attached) {
    variables["TMPDIR"] = folder_;
    // Some releases cannot import Dynamo without a user's name, and a container's may have none.
    variables.try_emplace("USER", std::to_string(getuid()));
    // Cases are the unit of parallelism, and a thread pool does not survive a fork.
    variables["OMP_NUM_THREADS"] = "1";
    variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1";
  }
  variables["PYTHONUNBUFFERED"] = "1";  // A crash must not lose what was printed.
  for (const auto& [name, value] : extra) variables[name] = value;
  if (environment.provider.has(Capability::kRealCuda)) {
    preload("libcrosswire_launches.so", variables);
  } else if (attached) {
    preload("libcrosswire_attach.so", variables);
  }
  command_.group = kOwnGroup;
}

WorkerProcess::~WorkerProcess() { stop(); }

void WorkerProcess::start() {
  const std::scoped_lock lock(mutex_);
  if (!socket_) start_locked();
}

void WorkerProcess::start_locked() {
  stop();
  const fs::path log_path = folder_ / "log";
  const Fd log(checked(open(log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                       "cannot write " + log_path.string()));
  const Fd nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  auto [ours, theirs] = make_socket_pair();
  command_.descriptors = {{STDIN_FILENO, nothing.get()},
                          {STDOUT_FILENO, log.get()},
                          {STDERR_FILENO, log.get()},
                          {kWorkerSocket, theirs.get()}};
  for (int stream = 0; attached_ && stream < 3; ++stream) {
    command_.descriptors[kHarnessStreams + stream] = stream;
  }
  pid_ = spawn(command_);
  theirs.close();
  const bool answered = wait_until_readable(ours.get(), kStartUpSeconds);
  if (!answered || !receive_packet(ours.get())) {
    const std::string fate =
        answered ? fmt::format("exited with status {} while", wait_for(std::exchange(pid_, 0)))
                 : "did not finish";
    stop();
    throw Unusable(fmt::format("the worker {} importing PyTorch\n{}", fate, end_of_log()));
  }
  socket_ = std::move(ours);
}

StartedCase WorkerProcess::submit(const Request& request) {
  for (int tries = 0; tries < kMaxSubmissions; ++tries) {
    if (auto started = try_to_submit(request)) return std::move(*started);
    if (pending_interrupt() != 0) throw Unusable("interrupted before the case started");
  }
  throw Unusable(fmt::format("the worker was lost {} times before it started the case\n{}",
                             kMaxSubmissions, end_of_log()));
}

// A killed worker's socket takes requests until it has gone, so only the answer shows a start.
std::optional<StartedCase> WorkerProcess::try_to_submit(const Request& request) {
  std::unique_lock lock(mutex_);
  if (!socket_) start_locked();
  const pid_t asked = pid_;
  auto [ours, theirs] = make_socket_pair();
  send_packet(socket_.get(), encode(request), theirs.get());
  theirs.close();
  lock.unlock();
  if (wait_until_readable(ours.get(), kStartUpSeconds)) {
    if (const auto answer = receive_packet(ours.get())) {
      return StartedCase{std::move(ours), std::stoi(answer->fields.at(0))};
    }
  }
  lock.lock();
  if (pid_ == asked) stop();  // Another thread may have replaced it already.
  return std::nullopt;
}

std::string WorkerProcess::end_of_log() const { return last_lines(read_file(folder_ / "log"), 15); }

void WorkerProcess::stop() {
  socket_.close();
  if (const pid_t pid = std::exchange(pid_, 0)) {
    kill(-pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
}

}  // namespace crosswire
