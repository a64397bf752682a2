#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

namespace crosswire {

// While it lives, says every ten seconds on standard error that a long step still goes on.
class Progress {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Progress(std::string doing)
      : ticker_([this, doing = std::move(doing)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any asleep;
          while (!asleep.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
            std::fprintf(stderr, "crosswire:   still %s, %.0f s\n", doing.c_str(), seconds());
          }
        }) {}

  double seconds() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }

 private:
  static constexpr std::chrono::seconds kInterval{10};

  Clock::time_point started_ = Clock::now();
  std::jthread ticker_;
};

}  // namespace crosswire
