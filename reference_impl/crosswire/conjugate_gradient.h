#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

namespace crosswire {

struct SolveOptions {
  double tolerance = 1e-5;  // On each column's residual, relative to that column.
  int64_t max_iterations = 1000;
};

// Solves A x = b, where multiply(v) is A v for a symmetric, positive definite A, on b's device.
// `b` is [n] or [..., n, k]. Throws c10::Error if the tolerance is not reached.
at::Tensor conjugate_gradient(const std::function<at::Tensor(const at::Tensor&)>& multiply,
                              const at::Tensor& b, const SolveOptions& options = {});

}  // namespace crosswire
