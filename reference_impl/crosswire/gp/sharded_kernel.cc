#include "crosswire/gp/sharded_kernel.h"

#include "crosswire/comm.h"

namespace crosswire::detail {
namespace {

void check_points(const at::Tensor& x1, const at::Tensor& x2) {
  TORCH_CHECK_VALUE(
      x1.defined() && x2.defined() && x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1),
      "crosswire::MultiDeviceKernel: expected points [..., n, d] and [..., m, d], got ", x1.sizes(),
      " and ", x2.sizes(), "; unsqueeze(-1) a vector");
}

}  // namespace

ShardedMatrix ShardedKernel::matrix(const at::Tensor& x1, const at::Tensor& x2,
                                    const Evaluate& forward) {
  check_points(x1, x2);
  const Tensors left = rows_.get(x1, replicas.devices());
  const Tensors right = columns_.get(x2, replicas.devices().first(left.size()));
  return {evaluate(left, right, forward), replicas.output_device()};
}

at::Tensor ShardedKernel::diag(const at::Tensor& x1, const at::Tensor& x2, const Evaluate& diag) {
  check_points(x1, x2);
  TORCH_CHECK_VALUE(x1.size(-2) == x2.size(-2),
                    "crosswire::MultiDeviceKernel::diag: expected as many points in x2 as in x1, ",
                    x1.size(-2), ", got ", x2.size(-2));
  const Tensors parts =
      evaluate(scatter(x1, replicas.devices(), -2), scatter(x2, replicas.devices(), -2), diag);
  return gather(parts, replicas.output_device(), -1);
}

at::Tensor ShardedKernel::diag_by_blocks(torch::nn::Module& kernel, const at::Tensor& x1,
                                         const at::Tensor& x2, const Evaluate& forward) {
  constexpr int64_t kBlockRows = 256;
  Tensors parts = x1.split(kBlockRows, -2);
  const Tensors others = x2.split(kBlockRows, -2);
  for (size_t i = 0; i < parts.size(); ++i) {
    // The copy lets the block be freed.
    parts[i] = forward(kernel, parts[i], others[i]).diagonal(0, -2, -1).clone();
  }
  return at::cat(parts, -1);
}

Tensors ShardedKernel::evaluate(const Tensors& left, const Tensors& right,
                                const Evaluate& function) {
  TORCH_CHECK(left.size() == right.size(), "crosswire::MultiDeviceKernel: expected ", left.size(),
              " shards of x2, got ", right.size());
  std::vector<Tensors> inputs;
  for (size_t i = 0; i < left.size(); ++i) inputs.push_back({left[i], right[i]});
  Tensors results;
  for (Tensors& result : replicas.apply(inputs, [&](auto& kernel, const Tensors& points) {
         return pack(function(kernel, points[0], points[1]));
       })) {
    results.push_back(std::move(result[0]));
  }
  return results;
}

}  // namespace crosswire::detail
