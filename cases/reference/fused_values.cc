// /// script
// [tool.crosswire]
// summary = "Every fused operator equals ATen's, in each dtype and layout"
//
// [[tool.crosswire.faults]]
// name = "module-shared-between-devices"
// signature = { message = "with a module of cuda:0", finding = "foreign-launch" }
// ///
#include "cases/reference/_fusion.h"

namespace crosswire::cases {

Tensors every_operator(const Tensors& inputs) {
  const at::Tensor& x = inputs[0];
  const at::Tensor& y = inputs[1];
  // The GELU of infinity is infinity on a GPU, and NaN on some CPUs.
  return {x.abs(),        x.add(2, 3), x.add(y, -2),   x.cos(),      x / 3,
          x / y,          x.erf(),     x.exp(),        x.expm1(),    at::gelu(x.minimum(y)),
          x.log(),        x.log1p(),   x.maximum(y),   x.minimum(y), x * -0.1,
          x * y,          x.neg(),     x.reciprocal(), x.relu(),     x.rsqrt(),
          at::rsub(x, 2), x.sigmoid(), at::silu(x),    x.sin(),      x.sqrt(),
          x.square(),     x.sub(1.5),  x.sub(y, 3),    x.tanh(),     (y * x + y).sin()};
}

// Within a few units in the last place, and with NaN and the infinities where ATen has them.
void expect_as_eager(const CompiledFunction& compiled, const Tensors& inputs, double tolerance) {
  const Tensors expected = every_operator(inputs);
  for (int call = 0; call < 3; ++call) {
    Tensors actual;
    EXPECT_FALSE(dispatches("aten::erf", [&] { actual = compiled.call(inputs); }) && call > 0);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(actual[i].strides(), expected[i].strides()) << "result " << i;
      EXPECT_TRUE(actual[i].allclose(expected[i], tolerance, tolerance, /*equal_nan=*/true))
          << "result " << i << " in " << inputs[0].dtype() << ", at call " << call;
    }
  }
}

TEST(FusedValues, EqualEagerInEachDtype) {
  CROSSWIRE_REQUIRES_GPU_BACKEND(2);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const at::Tensor values =
      at::cat({at::linspace(-6, 6, 295, at::kDouble),
               at::tensor({0.0, -1.0, kInfinity, -kInfinity, std::nan("")}, at::kDouble)});
  const CompiledFunction compiled(every_operator);
  for (const auto& [dtype, tolerance] :
       {std::pair(at::kDouble, 1e-14), std::pair(at::kFloat, 1e-6), std::pair(at::kHalf, 2e-3),
        std::pair(at::kBFloat16, 2e-2)}) {
    for (const int index : {0, 1}) {
      const at::Tensor x = values.to(gpu(index), dtype);
      expect_as_eager(compiled, {x, x.flip(0)}, tolerance);
    }
  }
}

TEST(FusedValues, EqualEagerInEachLayout) {
  CROSSWIRE_REQUIRES_GPU_BACKEND(2);
  const at::Tensor block = at::randn({6, 5, 8}, gpu(1));
  const CompiledFunction compiled(every_operator);
  const std::vector<Tensors> layouts = {{block.permute({2, 0, 1}), at::randn({8, 6, 5}, gpu(1))},
                                        {block.slice(2, 1, 8, 3), block[1].slice(1, 2, 3)},
                                        {block[0][0].expand({3, 1, 8}), block[2][3][4]},
                                        {block[0][0][0], block[1][1][1]}};
  for (const Tensors& inputs : layouts) expect_as_eager(compiled, inputs, 1e-6);
}

TEST(FusedValues, LeaveAForwardGradientToTheDispatcher) {
  CROSSWIRE_REQUIRES_GPU_BACKEND(2);
  const auto compiled = compile([](const at::Tensor& x) { return (x * 3).neg(); });
  const at::Tensor x = at::ones({2}, gpu(1));
  compiled(x);
  const uint64_t level = torch::autograd::forward_ad::enter_dual_level();
  const at::Tensor dual = compiled(at::_make_dual(x, x * 2, static_cast<int64_t>(level)));
  EXPECT_CLOSE(dual._fw_grad(level), x * -6);
  torch::autograd::forward_ad::exit_dual_level(level);
}

}  // namespace crosswire::cases
