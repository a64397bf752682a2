#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "fixtures/worker/protocol.h"
#include "harness/base/process.h"
#include "harness/env/environment.h"

namespace crosswire {

struct StartedCase {
  Fd supervisor;  // The socket on which its ending comes.
  pid_t pid = 0;
};

// A fork server for one set of environment variables. It starts on first use, and again if it has
// died. Many threads may use it.
class WorkerProcess {
 public:
  WorkerProcess(const Environment& environment, std::vector<std::string> command, bool attached,
                const Variables& extra, std::filesystem::path folder);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // Throws Unusable, with the worker's output, if PyTorch cannot be imported.
  void start();

  // The case starts once, whenever the worker dies. Throws Unusable if no worker starts it.
  StartedCase submit(const Request& request);

 private:
  void start_locked();
  std::optional<StartedCase> try_to_submit(const Request& request);
  std::string end_of_log() const;
  void stop();

  bool attached_;
  Command command_;
  std::filesystem::path folder_;
  std::mutex mutex_;
  pid_t pid_ = 0;
  Fd socket_;
};

}  // namespace crosswire
