// /// script
// [tool.crosswire]
// summary = "A conjugate-gradient GP solve over shards equals a direct one on one device"
// links = [
//   "https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py",
// ]
//
// [[tool.crosswire.faults]]
// name = "stale-replicas"
// signature = { message = "conjugate_gradient: expected" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/conjugate_gradient.h"
#include "crosswire/kernels.h"
#include "crosswire/multi_device_kernel.h"

namespace crosswire::cases {

TEST(GpSolve, PredictsAsOneDeviceDoesWhileTheLengthscaleIsTuned) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  constexpr double kNoise = 0.05;
  const c10::NoGradGuard no_grad;
  const at::Tensor x = at::linspace(0, 6, 101, at::kDouble).unsqueeze(1).to(gpu(0));
  const at::Tensor y = x.sin().squeeze(1);
  const at::Tensor test = x.slice(0, 5, 95, 10) + 0.01;
  const auto base = make_on<MaternKernelImpl>(gpu(0), 2.5, KernelOptions{.lengthscale = 0.3});
  MultiDeviceKernel kernel(base);

  for (int round = 0; round < 2; ++round) {
    const ShardedMatrix covariance = kernel.forward(x);
    const at::Tensor weights =
        conjugate_gradient([&](const at::Tensor& v) { return covariance.matmul(v) + kNoise * v; },
                           y, {.tolerance = 1e-12, .max_iterations = 200});
    const at::Tensor mean = kernel.forward(test, x).matmul(weights);

    const at::Tensor direct =
        at::linalg_solve((base->forward(x, x).cpu() + kNoise * at::eye(101, at::kDouble)), y.cpu());
    EXPECT_ON(mean, gpu(0));
    EXPECT_CLOSE(weights, direct);
    EXPECT_CLOSE(mean, base->forward(test, x).cpu().matmul(direct));
    EXPECT_LT((mean - test.sin().squeeze(1)).abs().max().item<double>(), 0.03);
    base->log_lengthscale.data().add_(1.5);
  }
}

}  // namespace crosswire::cases
