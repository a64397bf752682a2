#include "harness/cli/checkpoints.h"

#include <algorithm>
#include <chrono>

namespace crosswire {

Checkpoints::Checkpoints(Report empty, std::function<void(const Report&)> save)
    : report_(std::move(empty)), save_(std::move(save)) {
  report_.interrupted = true;
  thread_ = std::jthread([this](const std::stop_token& stop) { keep_saving(stop); });
}

void Checkpoints::add(const Result& result) {
  const std::scoped_lock lock(mutex_);
  unsaved_.push_back(result);
  added_.notify_one();
}

void Checkpoints::keep_saving(const std::stop_token& stop) {
  // Each save writes every result, so a pause in proportion keeps the run's time linear.
  constexpr int kPauseFactor = 50;
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !unsaved_.empty(); }) && !stop.stop_requested()) {
    std::ranges::move(std::exchange(unsaved_, {}), std::back_inserter(report_.results));
    lock.unlock();
    const auto started = std::chrono::steady_clock::now();
    try {
      save_(report_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the last save reports it.
    }
    const auto taken = std::chrono::steady_clock::now() - started;
    lock.lock();
    added_.wait_for(lock, stop, kPauseFactor * taken, [] { return false; });
  }
}

}  // namespace crosswire
