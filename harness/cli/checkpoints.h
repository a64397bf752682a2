#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "harness/report/result.h"

namespace crosswire {

// Saves a run's results as they come, so that SIGKILL or a power cut does not lose them.
class Checkpoints {
 public:
  // `save` gets an interrupted report, in another thread. If it throws, it is tried again later.
  Checkpoints(Report empty, std::function<void(const Report&)> save);

  void add(const Result& result);

 private:
  void keep_saving(const std::stop_token& stop);

  Report report_;
  std::function<void(const Report&)> save_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::vector<Result> unsaved_;
  std::jthread thread_;
};

}  // namespace crosswire
