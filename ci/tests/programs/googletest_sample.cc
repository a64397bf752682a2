// A user's GoogleTest program, which has no probe. test_one_rule.py chooses among its tests.
#include <gtest/gtest.h>

#include "fixtures/common/log.h"

namespace {

TEST(Sample, Passes) { crosswire::events::log_device_use(0); }
TEST(Sample, FailsEarly) { FAIL() << "before the gap"; }
TEST(Sample, NeedsDevices) { GTEST_SKIP() << "needs 4 GPUs"; }

TEST(Sample, MeetsAGap) {
  crosswire::events::log_gap("graphs");
  throw std::runtime_error("crosswire: the emulated provider lacks graphs");
}

TEST(Sample, FailsLate) { FAIL() << "after the gap"; }

}  // namespace
