// /// script
// [tool.crosswire]
// summary = "A sharded covariance matrix has one device's gradients, call after call"
// links = [
//   "https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py",
// ]
//
// [[tool.crosswire.faults]]
// name = "gradients-not-reduced"
// signature = { message = "values differ" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/kernels.h"
#include "crosswire/multi_device_kernel.h"

namespace crosswire::cases {

TEST(KernelGradients, ReachThePointsTheScalesAndTheVector) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto base = make_on<MaternKernelImpl>(gpu(0), 1.5, KernelOptions{.lengthscales = 2});
  MultiDeviceKernel kernel(base, {.output_device = 1});
  const at::Tensor x = random_on(gpu(0), {7, 2}).requires_grad_();
  const at::Tensor v = random_on(gpu(0), {7}).requires_grad_();
  const Tensors leaves = {base->log_lengthscale, base->log_outputscale, x, v};
  for (int call = 0; call < 2; ++call) {
    const ShardedMatrix matrix = kernel.forward(x);
    const at::Tensor dense = base->forward(x, x);
    expect_all_close(gradients_of(matrix.matmul(v) + matrix.diag() + matrix.index(-1) +
                                      matrix.dense().sum(0) + kernel.diag(x, x.sin()),
                                  leaves),
                     gradients_of(dense.matmul(v) + dense.diag() + dense[-1] + dense.sum(0) +
                                      base->diag(x, x.sin()),
                                  leaves));
    base->log_lengthscale.data().add_(0.3);
  }
}

}  // namespace crosswire::cases
