// Stationary covariance functions. forward(x1, x2) takes [..., n, d] and [..., m, d], and returns
// [..., n, m]. diag(x1, x2) is its diagonal, for n = m.
#pragma once

#include <torch/nn/cloneable.h>
#include <torch/nn/pimpl.h>

namespace crosswire {

struct KernelOptions {
  double lengthscale = 1;
  double outputscale = 1;
  // More than 1 gives each of that many input dimensions its own lengthscale.
  int64_t lengthscales = 1;
};

// The parameters and distances that such kernels share. Logarithms keep the scales positive.
class StationaryKernel {
 public:
  virtual ~StationaryKernel() = default;

  at::Tensor forward(const at::Tensor& x1, const at::Tensor& x2) const;
  at::Tensor diag(const at::Tensor& x1, const at::Tensor& x2) const;

  at::Tensor log_lengthscale;
  at::Tensor log_outputscale;

 protected:
  explicit StationaryKernel(const KernelOptions& options);

  void register_scales(torch::nn::Module& self);
  virtual at::Tensor correlation(const at::Tensor& distance) const = 0;

 private:
  KernelOptions options_;
};

class RBFKernelImpl : public torch::nn::Cloneable<RBFKernelImpl>, public StationaryKernel {
 public:
  explicit RBFKernelImpl(const KernelOptions& options = {});
  void reset() final { register_scales(*this); }

 private:
  at::Tensor correlation(const at::Tensor& distance) const override;
};
TORCH_MODULE(RBFKernel);

class MaternKernelImpl : public torch::nn::Cloneable<MaternKernelImpl>, public StationaryKernel {
 public:
  // `nu` is 0.5, 1.5 or 2.5.
  explicit MaternKernelImpl(double nu = 2.5, const KernelOptions& options = {});
  void reset() final { register_scales(*this); }

 private:
  at::Tensor correlation(const at::Tensor& distance) const override;

  double nu_;
};
TORCH_MODULE(MaternKernel);

}  // namespace crosswire
