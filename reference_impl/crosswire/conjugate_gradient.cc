#include "crosswire/conjugate_gradient.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros_like.h>

namespace crosswire {

at::Tensor conjugate_gradient(const std::function<at::Tensor(const at::Tensor&)>& multiply,
                              const at::Tensor& b, const SolveOptions& options) {
  TORCH_CHECK_VALUE(b.defined() && b.dim() > 0 && b.is_floating_point(),
                    "crosswire::conjugate_gradient: expected a real vector or matrix, got ",
                    b.toString(), b.sizes());
  const auto dot = [rows = b.dim() == 1 ? -1 : -2](const at::Tensor& u, const at::Tensor& v) {
    return (u * v).sum(rows, /*keepdim=*/true);
  };
  at::Tensor x = at::zeros_like(b);
  at::Tensor residual = b;
  at::Tensor direction = b;
  at::Tensor square = dot(b, b);
  const at::Tensor goal = square.detach() * (options.tolerance * options.tolerance);

  for (int64_t iteration = 0;; ++iteration) {
    const at::Tensor done = square.le(goal);
    if (done.all().item<bool>()) return x;
    TORCH_CHECK(iteration < options.max_iterations && square.isfinite().all().item<bool>(),
                "crosswire::conjugate_gradient: expected a relative residual of ",
                options.tolerance, ", got ",
                (square / dot(b, b)).masked_fill(done, 0).max().sqrt().item<double>(), " after ",
                iteration, " iterations; add noise to the diagonal, use doubles, or allow more");
    // A finished column stands still, and must not divide by its zero.
    const auto ratio = [&](const at::Tensor& above, const at::Tensor& below) {
      return above.masked_fill(done, 0) / below.masked_fill(done, 1);
    };
    const at::Tensor image = multiply(direction);
    const at::Tensor step = ratio(square, dot(direction, image));
    x = x + step * direction;
    residual = residual - step * image;
    const at::Tensor before = std::exchange(square, dot(residual, residual));
    direction = residual + ratio(square, before) * direction;
  }
}

}  // namespace crosswire
