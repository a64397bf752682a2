#pragma once

#include "crosswire/gp/sharded_kernel.h"
#include "crosswire/replica_error.h"
#include "crosswire/sharded_matrix.h"

namespace crosswire {

// A covariance matrix that is too large for one device. `Base` is any module with forward(x1, x2),
// such as those of kernels.h, and may have diag(x1, x2).
template <class Base>
class MultiDeviceKernel : public torch::nn::Module {
 public:
  explicit MultiDeviceKernel(std::shared_ptr<Base> base, const ParallelOptions& options = {})
      : Module("crosswire::MultiDeviceKernel"), sharded_(base, options) {
    base_ = register_module("module", std::move(base));
  }
  explicit MultiDeviceKernel(const torch::nn::ModuleHolder<Base>& base,
                             const ParallelOptions& options = {})
      : MultiDeviceKernel(base.ptr(), options) {}

  // Each device gets some rows of x1 and all of x2, and keeps its block of the result.
  // Later changes to the points or the parameters do not reach that result.
  ShardedMatrix forward(const at::Tensor& x1, const at::Tensor& x2) {
    return sharded_.matrix(x1, x2, &evaluate);
  }
  ShardedMatrix forward(const at::Tensor& x) { return forward(x, x); }

  // forward(x1, x2).diag(), without the matrix.
  at::Tensor diag(const at::Tensor& x1, const at::Tensor& x2) {
    return sharded_.diag(x1, x2, [](Module& kernel, const at::Tensor& a, const at::Tensor& b) {
      if constexpr (requires(Base& own) { own.diag(a, b); }) {
        return dynamic_cast<Base&>(kernel).diag(a, b);
      } else {
        return detail::ShardedKernel::diag_by_blocks(kernel, a, b, &evaluate);
      }
    });
  }
  at::Tensor diag(const at::Tensor& x) { return diag(x, x); }

  // As DataParallel::rebuild.
  void rebuild() { sharded_.replicas.discard(); }

  const std::shared_ptr<Base>& module() const { return base_; }
  const DeviceList& devices() const { return sharded_.replicas.devices(); }
  Device output_device() const { return sharded_.replicas.output_device(); }

 private:
  static at::Tensor evaluate(Module& kernel, const at::Tensor& x1, const at::Tensor& x2) {
    return dynamic_cast<Base&>(kernel).forward(x1, x2);
  }

  std::shared_ptr<Base> base_;
  detail::ShardedKernel sharded_;
};

}  // namespace crosswire
