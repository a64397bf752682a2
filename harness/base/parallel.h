#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "harness/base/interrupt.h"

namespace crosswire {

// Calls `work` with 0 to count - 1, in `jobs` threads. After an interrupt it starts no more.
template <class Work>
void in_parallel(size_t count, int jobs, const Work& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t i = next++; i < count && pending_interrupt() == 0; i = next++) work(i);
  };
  std::vector<std::future<void>> threads(std::min(count, static_cast<size_t>(jobs)));
  for (auto& thread : threads) thread = std::async(std::launch::async, take_turns);
  for (auto& thread : threads) thread.get();
}

}  // namespace crosswire
