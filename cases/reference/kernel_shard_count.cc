// /// script
// [tool.crosswire]
// summary = "A sharded kernel copies x2 again when x1 needs another number of shards"
// links = [
//   "https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py",
// ]
//
// [[tool.crosswire.faults]]
// name = "scatter-key-omits-shards"
// signature = { message = "shards of x2", finding = "cache-key-collision", layer = "reference" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/kernels.h"
#include "crosswire/multi_device_kernel.h"

namespace crosswire::cases {

TEST(KernelShardCount, MayChangeWhileTheColumnsStayTheSame) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto base = make_on<RBFKernelImpl>(gpu(0));
  MultiDeviceKernel kernel(base);
  const at::Tensor training = random_on(gpu(0), {5, 2});
  for (const int rows : {1, device_count(), 1, 0}) {
    const at::Tensor test = random_on(gpu(0), {rows, 2});
    const ShardedMatrix matrix = kernel.forward(test, training);
    EXPECT_EQ(matrix.blocks().size(), std::max(rows, 1));
    EXPECT_CLOSE(matrix.dense(), base->forward(test, training));
  }
}

}  // namespace crosswire::cases
