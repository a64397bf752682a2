// /// script
// [tool.crosswire]
// summary = "A sharded kernel notices points that changed in place, and other points"
// links = [
//   "https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py",
// ]
//
// [[tool.crosswire.faults]]
// name = "stale-scatter"
// signature = { message = "values differ", finding = "cache-key-collision", layer = "reference" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/kernels.h"
#include "crosswire/multi_device_kernel.h"

namespace crosswire::cases {

TEST(KernelChangedInput, IsNeverServedFromTheScatterCache) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto base = make_on<RBFKernelImpl>(gpu(0));
  MultiDeviceKernel kernel(base);
  at::Tensor x1 = random_on(gpu(0), {6, 2});
  at::Tensor x2 = x1;
  const std::vector<std::function<void()>> changes = {
      [] {}, [&] { x1.mul_(2); }, [&] { x1.data().add_(x1.sin()); },
      [&] { x2 = random_on(gpu(0), {6, 2}); }, [&] { std::swap(x1, x2); }};
  for (const auto& change : changes) {
    change();
    EXPECT_CLOSE(kernel.forward(x1, x2).dense(), base->forward(x1, x2));
  }
}

TEST(KernelChangedInput, DoesNotReachAnEarlierMatrix) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto base = make_on<RBFKernelImpl>(gpu(0));
  MultiDeviceKernel kernel(base);
  const at::Tensor x = random_on(gpu(0), {6, 2});
  const at::Tensor expected = base->forward(x, x);
  const ShardedMatrix earlier = kernel.forward(x);
  kernel.forward(x.mul_(2));
  EXPECT_CLOSE(earlier.dense(), expected);
}

}  // namespace crosswire::cases
