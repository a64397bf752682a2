#include "crosswire/kernels.h"

#include "cases/reference/_models.h"
#include "crosswire/conjugate_gradient.h"
#include "crosswire/gp/scatter_cache.h"
#include "crosswire/multi_device_kernel.h"

namespace crosswire::cases {
namespace {

// The points are 5 apart, which is 2 lengthscales.
template <class Kernel>
double covariance_of(Kernel kernel) {
  const at::Tensor x = at::tensor({1.0F, 1.0F, 4.0F, 5.0F}).view({2, 2});
  const at::Tensor matrix = kernel->forward(x, x);
  EXPECT_CLOSE(matrix.diag(), at::full({2}, 3.0));
  EXPECT_CLOSE(kernel->diag(x, x.flip(0)), matrix.flip(1).diag());
  return matrix[0][1].item<double>() / 3;
}

TEST(Kernels, HaveTheTextbookValues) {
  const KernelOptions options{.lengthscale = 2.5, .outputscale = 3};
  const double root3 = std::sqrt(3.0);
  const double root5 = std::sqrt(5.0);
  EXPECT_NEAR(covariance_of(RBFKernel(options)), std::exp(-2.0), 1e-6);
  EXPECT_NEAR(covariance_of(MaternKernel(0.5, options)), std::exp(-2.0), 1e-6);
  EXPECT_NEAR(covariance_of(MaternKernel(1.5, options)), (1 + 2 * root3) * std::exp(-2 * root3),
              1e-6);
  EXPECT_NEAR(covariance_of(MaternKernel(2.5, options)),
              (1 + 2 * root5 + 20.0 / 3) * std::exp(-2 * root5), 1e-6);
}

TEST(Kernels, NameABadArgument) {
  EXPECT_ERROR(MaternKernel(2.0)->eval(), "got 2");
  EXPECT_ERROR(RBFKernel(KernelOptions{.lengthscale = 0})->eval(), "got lengthscale 0");
  MultiDeviceKernel kernel(make_on<RBFKernelImpl>(gpu(0)));
  const at::Tensor x = random_on(gpu(0), {4, 2});
  EXPECT_ERROR(kernel.forward(x[0]), "unsqueeze");
  EXPECT_ERROR(kernel.diag(x, x.slice(0, 1)), "as many points");
  EXPECT_ERROR(kernel.forward(x).matmul(x[0]), "expected 4 rows");
  EXPECT_ERROR(kernel.forward(x).index(4), "out of bounds");
}

TEST(ScatterCache, HitsOnEqualValues) {
  detail::ScatterCache cache(detail::ScatterCache::Form::kRows);
  const at::Tensor x = random_on(gpu(0), {4, 2});
  const at::Tensor sent = cache.get(x, {0, 1})[1];
  EXPECT_TRUE(cache.get(x.clone(), {0, 1})[1].is_same(sent));
  EXPECT_ON(cache.get(x, {1, 0})[1], gpu(0));
}

TEST(ConjugateGradient, SolvesEachColumnAndOwnsUpWhenItCannot) {
  const at::Tensor root = random_on(gpu(1), {6, 6});
  const at::Tensor matrix = root.mm(root.t()) + at::eye(6, root.options());
  const auto multiply = [&](const at::Tensor& v) { return matrix.matmul(v); };
  const at::Tensor b = random_on(gpu(1), {6, 3});
  b.select(1, 1).zero_();
  EXPECT_CLOSE(matrix.mm(conjugate_gradient(multiply, b, {.tolerance = 1e-11})), b);
  EXPECT_ERROR(conjugate_gradient(multiply, b, {.max_iterations = 1}), "after 1 iterations");
  EXPECT_ERROR(conjugate_gradient(multiply, b * NAN), "after 0 iterations");
}

}  // namespace
}  // namespace crosswire::cases
