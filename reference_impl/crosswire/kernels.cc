#include "crosswire/kernels.h"

#include <cmath>

namespace crosswire {

StationaryKernel::StationaryKernel(const KernelOptions& options) : options_(options) {
  TORCH_CHECK_VALUE(options.lengthscale > 0 && options.outputscale > 0 && options.lengthscales > 0,
                    "crosswire::KernelOptions: expected positive values, got lengthscale ",
                    options.lengthscale, ", outputscale ", options.outputscale,
                    " and lengthscales ", options.lengthscales);
}

void StationaryKernel::register_scales(torch::nn::Module& self) {
  log_lengthscale = self.register_parameter(
      "log_lengthscale", at::full({options_.lengthscales}, std::log(options_.lengthscale)));
  log_outputscale =
      self.register_parameter("log_outputscale", at::full({}, std::log(options_.outputscale)));
}

at::Tensor StationaryKernel::forward(const at::Tensor& x1, const at::Tensor& x2) const {
  // From differences, not from a matrix product: that loses near points to cancellation, and
  // rounds differently for each number of shards.
  constexpr int64_t kNeverByProduct = 2;
  const at::Tensor scale = log_lengthscale.exp();
  return log_outputscale.exp() * correlation(at::cdist(x1 / scale, x2 / scale, 2, kNeverByProduct));
}

at::Tensor StationaryKernel::diag(const at::Tensor& x1, const at::Tensor& x2) const {
  return log_outputscale.exp() * correlation(((x1 - x2) / log_lengthscale.exp()).norm(2, -1));
}

RBFKernelImpl::RBFKernelImpl(const KernelOptions& options) : StationaryKernel(options) { reset(); }

at::Tensor RBFKernelImpl::correlation(const at::Tensor& distance) const {
  return (distance.square() * -0.5).exp();
}

MaternKernelImpl::MaternKernelImpl(double nu, const KernelOptions& options)
    : StationaryKernel(options), nu_(nu) {
  TORCH_CHECK_VALUE(nu == 0.5 || nu == 1.5 || nu == 2.5,
                    "crosswire::MaternKernel: expected nu of 0.5, 1.5 or 2.5, got ", nu);
  reset();
}

at::Tensor MaternKernelImpl::correlation(const at::Tensor& distance) const {
  const at::Tensor r = distance * std::sqrt(2 * nu_);
  at::Tensor decay = r.neg().exp();
  if (nu_ == 0.5) return decay;
  return nu_ == 1.5 ? (r + 1) * decay : (r + 1 + r.square() / 3) * decay;
}

}  // namespace crosswire
