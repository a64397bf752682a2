// /// script
// [tool.crosswire]
// summary = "A compiled function with no inputs follows the current device"
// links = ["https://github.com/pytorch/pytorch/issues/147405"]
//
// [[tool.crosswire.faults]]
// name = "key-omits-current-device"
// signature.message = "on cuda:1, got cuda:0"
// signature.finding = "cache-key-collision"
// signature.layer = "reference"
//
// [[tool.crosswire.faults]]
// name = "guard-omits-current-device"
// signature = { message = "on cuda:1, got cuda:0", finding = "guard-missing" }
// ///
#include "cases/reference/_checks.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(NoInputGraph, FollowsTheCurrentDevice) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto noise = compile([] { return at::randn({64}, gpu()); }, {.name = "noise"});
  for (const int index : {0, 1, 0, 1}) {
    const c10::DeviceGuard current(gpu(index));
    const at::Tensor first = noise();
    const at::Tensor second = noise();
    EXPECT_ON(first, gpu(index));
    EXPECT_ON(second, gpu(index));
    EXPECT_FALSE(first.cpu().equal(second.cpu())) << "the random numbers were baked in";
  }
}

TEST(NoInputGraph, StaysOnADeviceThatItNames) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto on_first = compile([] { return at::ones({2}, gpu(0)); }, {.name = "on_first"});
  for (const int index : {0, 1, 1, 0}) {
    const c10::DeviceGuard current(gpu(index));
    EXPECT_ON(on_first(), gpu(0));
  }
}

}  // namespace crosswire::cases
