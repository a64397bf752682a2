// /// script
// [tool.crosswire]
// summary = "Buffers, tied and unused parameters, and train or eval behave as in nn.DataParallel"
//
// [[tool.crosswire.faults]]
// name = "gradients-not-reduced"
// signature = { message = "values differ" }
// ///
#include <torch/nn/modules/batchnorm.h>

#include "cases/reference/_models.h"

namespace crosswire::cases {

struct Tied : torch::nn::Cloneable<Tied> {
  Tied() { Tied::reset(); }

  void reset() override {
    encoder = register_module("encoder", torch::nn::Linear(4, 3));
    decoder = register_parameter("decoder", encoder->weight);
    unused = register_parameter("unused", at::ones({2}));
    fixed = register_parameter("fixed", at::rand({4}), /*requires_grad=*/false);
  }
  at::Tensor forward(const at::Tensor& x) { return encoder(x).tanh().mm(decoder) * fixed; }

  torch::nn::Linear encoder = nullptr;
  at::Tensor decoder, unused, fixed;
};

TEST(ModuleState, ATiedWeightGetsBothGradientsAndAnUnusedOneZeros) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Tied>(gpu(0));
  const at::Tensor x = random_on(gpu(0), {6, 4});
  const Tensors expected = gradients_of(model->forward(x), {model->decoder});
  DataParallel parallel(model);
  parallel(x).sin().sum().backward();
  EXPECT_CLOSE(model->encoder->weight.grad(), expected[0]);
  EXPECT_CLOSE(model->unused.grad(), at::zeros({2}, at::kDouble));
  EXPECT_FALSE(model->fixed.grad().defined());
}

TEST(ModuleState, AParameterThatIsUnfrozenLaterGetsItsWholeGradient) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Tied>(gpu(0));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {6, 4});
  parallel(x);
  model->fixed.requires_grad_();
  expect_all_close(gradients_of(parallel(x), {model->fixed}),
                   gradients_of(model->forward(x), {model->fixed}));
}

TEST(ModuleState, OnlyTheFirstReplicaUpdatesBuffersAndEvalReachesThemAll) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto norm = make_on<torch::nn::BatchNorm1dImpl>(gpu(0), 4);
  norm->num_batches_tracked.set_data(norm->num_batches_tracked.to(at::kLong));
  const auto alone = std::dynamic_pointer_cast<torch::nn::BatchNorm1dImpl>(norm->clone());
  DataParallel parallel(norm, {.devices = DeviceList{0, 1}});
  for (const bool training : {true, true, false, true, false}) {
    parallel.train(training);
    alone->train(training);
    const at::Tensor x = random_on(gpu(0), {6, 4});
    const at::Tensor output = parallel(x);
    EXPECT_CLOSE(output.slice(0, 0, 3), alone->forward(x.slice(0, 0, 3)));
    const at::Tensor rest = x.slice(0, 3);
    const at::Tensor mean = training ? rest.mean(0) : alone->running_mean;
    const at::Tensor variance = training ? rest.var(0, /*unbiased=*/false) : alone->running_var;
    EXPECT_CLOSE(output.slice(0, 3), (rest - mean) / (variance + 1e-5).sqrt());
    EXPECT_CLOSE(norm->running_var, alone->running_var);
    EXPECT_CLOSE(norm->num_batches_tracked, alone->num_batches_tracked);
  }
}

}  // namespace crosswire::cases
