// /// script
// [tool.crosswire]
// summary = "A sharded covariance matrix gives its product, diag, entries and dense form"
// links = [
//   "https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py",
// ]
//
// [[tool.crosswire.faults]]
// name = "output-device-zero-is-absent"
// signature = { message = "on cuda:0, got cuda:1" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/kernels.h"
#include "crosswire/multi_device_kernel.h"

namespace crosswire::cases {

template <class Base>
void expect_as_on_one_device(const std::shared_ptr<Base>& base) {
  using at::indexing::Ellipsis, at::indexing::None, at::indexing::Slice, at::indexing::TensorIndex;
  MultiDeviceKernel kernel(base, {.devices = DeviceList{1, 0}, .output_device = 0});
  const auto expect_delivered = [](const at::Tensor& result, const at::Tensor& expected) {
    EXPECT_ON(result, gpu(0));
    EXPECT_CLOSE(result, expected);
  };
  for (const std::vector<int64_t>& sizes :
       std::vector<std::vector<int64_t>>{{7, 2}, {3, 2}, {1, 2}, {2, 9, 2}}) {
    SCOPED_TRACE(c10::str("x1 is ", c10::IntArrayRef(sizes)));
    const at::Tensor x1 = random_on(gpu(1), sizes);
    const at::Tensor x2 = random_on(gpu(1), {4, 2});
    const at::Tensor expected = base->forward(x1, x2);
    const ShardedMatrix matrix = kernel.forward(x1, x2);
    EXPECT_ON(matrix.blocks().back(), gpu(matrix.rows() == 1 ? 1 : 0));
    expect_delivered(matrix.dense(), expected);
    expect_delivered(matrix.diag(), expected.diagonal(0, -2, -1));
    expect_delivered(kernel.diag(x1, x1.cos()), base->forward(x1, x1.cos()).diagonal(0, -2, -1));
    for (const at::Tensor& other : {random_on(gpu(1), {4}), random_on(gpu(1), {4, 3})}) {
      expect_delivered(matrix.matmul(other), expected.matmul(other));
    }
    const at::Tensor picks = at::tensor({-1L, 0L, -1L}).to(gpu(1));
    const std::vector<std::pair<TensorIndex, TensorIndex>> indices = {
        {-1, 2},
        {0, Slice()},
        {Slice(None, None, 2), Slice(1, 3)},
        {picks, picks},
        {picks, 1},
        {Slice(0, 0), Slice()},
        {at::arange(matrix.rows()).ne(1), Slice()}};
    for (const auto& [row, column] : indices) {
      expect_delivered(matrix.index(row, column), expected.index({Ellipsis, row, column}));
    }
  }
}

// A base kernel of the user's own, with no diag.
struct DotKernel : torch::nn::Cloneable<DotKernel> {
  DotKernel() { DotKernel::reset(); }
  void reset() override { scale = register_parameter("scale", at::rand({2})); }
  at::Tensor forward(const at::Tensor& x1, const at::Tensor& x2) {
    return (x1 * scale).matmul(x2.mT());
  }

  at::Tensor scale;
};

TEST(KernelMatrix, EqualsItsBaseKernelOnOneDevice) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  expect_as_on_one_device(
      make_on<RBFKernelImpl>(gpu(1), KernelOptions{.lengthscale = 0.7, .lengthscales = 2}));
  expect_as_on_one_device(make_on<MaternKernelImpl>(gpu(1), 0.5));
  expect_as_on_one_device(make_on<DotKernel>(gpu(1)));
}

}  // namespace crosswire::cases
