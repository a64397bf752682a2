// /// script
// [tool.crosswire]
// summary = "A compiled function whose only input is on the CPU follows the current device"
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

TEST(CpuInputGraph, FollowsTheCurrentDevice) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto upload =
      compile([](const at::Tensor& x) { return x.to(gpu()) + 1; }, {.name = "upload"});
  const at::Tensor x = at::arange(4.0);
  for (const int index : {0, 0, 1, 1, 0}) {
    const c10::DeviceGuard current(gpu(index));
    const at::Tensor result = upload(x);
    EXPECT_ON(result, gpu(index));
    EXPECT_CLOSE(result, x + 1);
  }
}

TEST(CpuInputGraph, IsNotGuardedOnACurrentDeviceThatItNeverUses) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto twice = compile([](const at::Tensor& x) { return x * 2; });
  twice(at::ones({2}));
  const c10::DeviceGuard current(gpu(1));
  EXPECT_TRUE(twice.is_compiled_for({at::ones({2})}));
}

}  // namespace crosswire::cases
