// /// script
// [tool.crosswire]
// summary = "A replay has eager code's first and second derivatives, on every device"
//
// [[tool.crosswire.faults]]
// name = "executable-shared-between-devices"
// signature = { message = "same device", finding = "cache-key-collision", layer = "reference" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(CompiledGradients, EqualEagerOnesToTheSecondOrder) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto layer = [](const at::Tensor& x, const at::Tensor& weight) {
    const at::Tensor hidden = at::linear(x, weight).tanh() * at::linspace(1, 2, 3, x.options());
    hidden.select(1, 0).mul_(3);
    return hidden;
  };
  const auto compiled = compile(layer, {.name = "layer"});
  const auto penalty = [](const at::Tensor& output, const at::Tensor& x) {
    return torch::autograd::grad({output.sum()}, {x}, {}, true, /*create_graph=*/true)[0];
  };
  for (const int index : {0, 0, 1, 1}) {
    const at::Tensor x = random_on(gpu(index), {5, 4}).requires_grad_();
    const at::Tensor weight = random_on(gpu(index), {3, 4}).requires_grad_();
    expect_all_close(gradients_of(compiled(x, weight), {x, weight}),
                     gradients_of(layer(x, weight), {x, weight}));
    expect_all_close(gradients_of(penalty(compiled(x, weight), x), {weight}),
                     gradients_of(penalty(layer(x, weight), x), {weight}));
  }
  EXPECT_THAT(compiled.stats().fallbacks, testing::IsEmpty());
}

TEST(CompiledGradients, ReachACapturedModuleAndFollowItToAnotherDevice) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  const auto compiled =
      compile([&](const at::Tensor& x) { return model->forward(x); }, {.name = "model"});
  for (const int index : {0, 0, 1, 1}) {
    model->to(gpu(index));
    model->layer->weight.data().mul_(2);
    const at::Tensor x = random_on(gpu(index), {5, 4});
    expect_all_close(gradients_of(compiled(x), model->parameters()),
                     gradients_of(model->forward(x), model->parameters()));
  }
  EXPECT_EQ(compiled.stats().traces, 2);
}

}  // namespace crosswire::cases
