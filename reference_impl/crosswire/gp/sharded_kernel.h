#pragma once

#include "crosswire/gp/scatter_cache.h"
#include "crosswire/parallel/replicas.h"
#include "crosswire/sharded_matrix.h"

namespace crosswire::detail {

// All of MultiDeviceKernel that does not depend on the base kernel's type.
class ShardedKernel {
 public:
  using Evaluate =
      std::function<at::Tensor(torch::nn::Module&, const at::Tensor& x1, const at::Tensor& x2)>;

  ShardedKernel(std::shared_ptr<torch::nn::Module> base, const ParallelOptions& options)
      : replicas(std::move(base), options) {}

  ShardedMatrix matrix(const at::Tensor& x1, const at::Tensor& x2, const Evaluate& forward);
  at::Tensor diag(const at::Tensor& x1, const at::Tensor& x2, const Evaluate& diag);

  // For a kernel that has no diag of its own: the diagonals of small square blocks.
  static at::Tensor diag_by_blocks(torch::nn::Module& kernel, const at::Tensor& x1,
                                   const at::Tensor& x2, const Evaluate& forward);

  Replicas replicas;

 private:
  Tensors evaluate(const Tensors& left, const Tensors& right, const Evaluate& function);

  ScatterCache rows_{ScatterCache::Form::kRows};
  ScatterCache columns_{ScatterCache::Form::kWhole};
};

}  // namespace crosswire::detail
