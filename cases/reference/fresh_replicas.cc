// /// script
// [tool.crosswire]
// summary = "Replicas see a write through .data, unless they are frozen"
//
// [[tool.crosswire.faults]]
// name = "stale-replicas"
// signature = { message = "values differ" }
// ///
#include "cases/reference/_models.h"

namespace crosswire::cases {

TEST(FreshReplicas, SeeAWriteThatBumpsNoVersion) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {6, 4});
  parallel(x);
  const int64_t version = model->layer->weight._version();
  model->layer->weight.data().mul_(-1);
  ASSERT_EQ(model->layer->weight._version(), version);
  EXPECT_CLOSE(parallel(x), model->forward(x));
}

TEST(FreshReplicas, FollowNewStorageANewDtypeAndANewSubmodule) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {6, 4});
  parallel(x);
  model->layer->weight.set_data(random_on(gpu(0), {4, 3}).t());
  EXPECT_CLOSE(parallel(x), model->forward(x));
  model->to(at::kFloat);
  EXPECT_CLOSE(parallel(x.to(at::kFloat)), model->forward(x.to(at::kFloat)));
  model->layer = model->replace_module("layer", torch::nn::Linear(4, 7));
  model->to(gpu(0), at::kDouble);
  EXPECT_CLOSE(parallel(x), model->forward(x));
}

TEST(FrozenReplicas, AreCopiedOnceAndRefuseToTrain) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  DataParallel parallel(model, {.devices = DeviceList{0, 1}});
  const at::Tensor x = random_on(gpu(0), {2, 4});
  parallel.freeze();
  EXPECT_ERROR(parallel(x), "layer.weight requires a gradient");

  const c10::NoGradGuard no_grad;
  const at::Tensor before = parallel(x);
  EXPECT_CLOSE(before, model->forward(x));
  model->layer->bias.add_(1);
  EXPECT_CLOSE(parallel(x)[1], before[1]);
  parallel.freeze();
  EXPECT_CLOSE(parallel(x), model->forward(x));
  model->layer->bias.add_(1);
  parallel.thaw();
  EXPECT_CLOSE(parallel(x), model->forward(x));
}

}  // namespace crosswire::cases
