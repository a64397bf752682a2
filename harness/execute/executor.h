#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "harness/base/files.h"
#include "harness/catalog/case.h"
#include "harness/env/environment.h"
#include "harness/execute/gpu_pool.h"
#include "harness/execute/worker_process.h"
#include "harness/trace/log.h"

namespace crosswire {

struct RunSettings {
  int jobs = 1;
  int repeat = 1;
  bool faults = false;
  bool no_fork = false;  // A fresh interpreter for each execution, and no shared kernels.
  bool confirm = true;   // Reruns a failure with a miss forced in the cache that is blamed.
  // For `check`: the caller's folder, streams and threads, and no time limit.
  bool attached = false;
  bool in_callers_folder = false;
  std::optional<double> timeout_seconds;  // Overrides every header's.
  std::vector<std::string> allowed_kernels;
};

struct Variation {
  std::string fault = {};
  std::string forced_miss = {};  // A cache layer, or one of the reference's caches.
  bool fresh = false;            // An interpreter of its own, not a fork of the worker's.
};

// What one execution of a case left behind.
struct Execution {
  Events events;
  int pid = 0;
  Ending ending;
  double seconds = 0;
  double timeout_seconds = 0;
  std::string problem;  // Why it could not be run, or its log not be read.
};

// Executes cases, each in a process and a folder of its own, with empty graph caches.
// Many threads may use it.
class Executor {
 public:
  Executor(const Environment& environment, const RunSettings& settings);

  // Starts as many as the cores allow. Throws Unusable if the environment cannot run anything.
  void start_workers(const std::vector<Case>& cases);

  const Environment& environment() const { return environment_; }
  const RunSettings& settings() const { return settings_; }

  Execution execute(const Case& subject, const Variation& variation);

 private:
  struct Worker {
    std::shared_ptr<WorkerProcess> process;
    size_t last_used = 0;
  };

  std::shared_ptr<WorkerProcess> worker_for(const std::vector<std::string>& command,
                                            const Variables& variables);

  const Environment& environment_;
  const RunSettings& settings_;
  GpuPool gpus_;
  TemporaryFolder scratch_;
  std::mutex mutex_;
  // PyTorch reads many variables at import, so each distinct set has its own worker.
  std::map<std::pair<std::vector<std::string>, Variables>, Worker> workers_;
  size_t uses_ = 0;
  std::vector<std::future<void>> early_starts_;
};

}  // namespace crosswire
