// /// script
// [tool.crosswire]
// summary = "Training on several devices follows one device's, step for step"
//
// [[tool.crosswire.faults]]
// name = "gradients-not-reduced"
// signature = { message = "values differ" }
// ///
#include <torch/optim/sgd.h>

#include "cases/reference/_models.h"

namespace crosswire::cases {

TEST(TrainingSteps, FollowOneDevicesForAnyBatchSize) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  const auto alone = std::dynamic_pointer_cast<Probed>(model->clone());
  DataParallel parallel(model);
  torch::optim::SGD optimiser(parallel.parameters(), 0.1);
  torch::optim::SGD alone_optimiser(alone->parameters(), 0.1);
  for (const int64_t rows : {8, 5, 1, 0, 2, 8}) {
    const at::Tensor x = random_on(gpu(0), {rows, 4});
    const auto step = [&](auto& module, torch::optim::SGD& sgd) {
      sgd.zero_grad();
      module.forward(x).square().sum().backward();
      sgd.step();
    };
    step(parallel, optimiser);
    step(*alone, alone_optimiser);
    expect_all_close(model->parameters(), alone->parameters());
  }
}

TEST(TrainingSteps, AllowTwoForwardPassesBeforeABackwardPass) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {6, 4}).requires_grad_();
  const Tensors leaves = {x, model->layer->weight, model->layer->bias};
  expect_all_close(gradients_of(parallel(x) * parallel(x.cos()), leaves),
                   gradients_of(model->forward(x) * model->forward(x.cos()), leaves));
}

TEST(TrainingSteps, AllowAGradientPenalty) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {6, 4});
  const auto second_order = [&](const at::Tensor& output) {
    const Tensors first =
        torch::autograd::grad({output.sum()}, model->parameters(), {}, true, true);
    return gradients_of(first[0].sum(1) * first[1], model->parameters());
  };
  expect_all_close(second_order(parallel(x)), second_order(model->forward(x)));
}

}  // namespace crosswire::cases
