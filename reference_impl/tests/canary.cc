// A planted race, which shows that ThreadSanitizer is watching the reference's workers.
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "crosswire/parallel/workers.h"

namespace crosswire {
namespace {

TEST(Canary, DISABLED_WorkersRace) {
  int unguarded = 0;
  std::atomic<int> arrived = 0;  // Relaxed, so that it orders nothing.
  detail::Workers({0, 1}).run(2, [&](size_t) {
    arrived.fetch_add(1, std::memory_order_relaxed);
    while (arrived.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
    ++unguarded;
  });
  EXPECT_GT(unguarded, 0);
}

}  // namespace
}  // namespace crosswire
