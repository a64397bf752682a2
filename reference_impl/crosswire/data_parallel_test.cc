#include "crosswire/data_parallel.h"

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>

#include "cases/reference/_models.h"

namespace crosswire::cases {
namespace {

TEST(DataParallel, TakesASequentialAndKeepsChannelsLast) {
  torch::nn::Sequential model(torch::nn::Conv2d(3, 5, 3), torch::nn::Tanh(),
                              torch::nn::Conv2d(5, 1, 1));
  model->to(gpu(0), at::kDouble);
  const at::Tensor weight = model->parameters()[0];
  weight.set_data(weight.contiguous(at::MemoryFormat::ChannelsLast));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {8, 3, 5, 5});
  expect_all_close(gradients_of(parallel(x), model->parameters()),
                   gradients_of(model->forward(x), model->parameters()));
}

TEST(DataParallel, CallsBetweenForwardAndBackwardLeaveItsGradientsAlone) {
  // Each replica changes its own bias, as a running statistic would change, and autograd saves it.
  const auto model = make_on<Probed>(gpu(0), [](Probed& self, const at::Tensor& y) {
    if (y.get_device() == 1) self.layer->bias.data().add_(y.detach().mean(0));
    return y * self.layer->bias;
  });
  DataParallel parallel(model, {.devices = DeviceList{0, 1}});
  const at::Tensor x = random_on(gpu(0), {4, 4});
  const Tensors expected = gradients_of(parallel(x), model->parameters());
  const Tensors pending = {parallel(x), parallel(x * 3), parallel(x * 5)};
  parallel(x * 7);
  expect_all_close(gradients_of(pending[0], model->parameters()), expected);
}

TEST(DataParallel, WaitsForALateGradientOnAnyReplicasSideStream) {
  CROSSWIRE_REQUIRES_MULTIGPU(3);
  const c10::impl::VirtualGuardImpl accelerator(accelerator_type());
  std::vector<c10::Stream> streams;
  for (int i = 0; i < 3; ++i) streams.push_back(accelerator.getStreamFromGlobalPool(gpu(i)));
  const c10::MultiStreamGuard side(streams);
  int late = 0;
  const auto model = make_on<Probed>(gpu(0), [&](Probed&, const at::Tensor& y) {
    if (y.get_device() == late) y.register_hook(delayed);
    return y;
  });
  DataParallel parallel(model, {.devices = DeviceList{0, 1, 2}});
  // The first round's allocations would hide a race, as they wait for the device.
  for (int step = 0; step < 9; late = ++step % 3) {
    const at::Tensor x = random_on(gpu(0), {6, 4});
    const Tensors expected = gradients_of(model->layer(x), model->parameters());
    expect_all_close(gradients_of(parallel(x), model->parameters()), expected);
  }
}

TEST(DataParallel, NamesATensorThatIsOnTheWrongDevice) {
  const auto model = make_on<Probed>(gpu(0));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {4, 4});
  parallel(x);
  model->layer->bias.set_data(model->layer->bias.to(gpu(1)));
  EXPECT_ERROR(parallel(x), "on cuda:0, the first of its devices, but layer.bias is on cuda:1");
  model->to(gpu(0));
  EXPECT_CLOSE(parallel(x), model->forward(x));
}

TEST(DataParallel, RefusesAReplicaThatIsNotOneAndLeavesTheOriginalIntact) {
  struct Plain : torch::nn::Module {
    at::Tensor forward(const at::Tensor& x) { return x; }
  };
  const at::Tensor x = random_on(gpu(0), {4, 4});
  EXPECT_ERROR(DataParallel(std::make_shared<Plain>())(x), "set the option make_replica");

  const auto model = make_on<Probed>(gpu(0));
  const at::Tensor expected = model->forward(x);
  const auto run_with = [&](ReplicaFactory factory) {
    DataParallel(model, {.make_replica = std::move(factory)})(x);
  };
  EXPECT_ERROR(run_with([&]() -> std::shared_ptr<torch::nn::Module> { return model; }),
               "layer.weight is shared");
  EXPECT_ERROR(run_with([] { return std::make_shared<Plain>(); }), "build both in the same way");
  EXPECT_ERROR(run_with([] { return nullptr; }), "null pointer");
  EXPECT_CLOSE(model->forward(x), expected);
}

TEST(DataParallel, FollowsAPlainMemberAfterRebuild) {
  const auto model = make_on<Probed>(gpu(0));
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {4, 4});
  parallel(x);
  model->body = [](Probed&, const at::Tensor& y) { return y.cos(); };
  parallel.rebuild();
  EXPECT_CLOSE(parallel(x), model->forward(x));
}

TEST(DataParallel, RecoversATensorThatAReplicaMoved) {
  const auto model = make_on<Probed>(gpu(0), [](Probed& self, const at::Tensor& y) {
    self.layer->weight.set_data(self.layer->weight.clone());
    return y;
  });
  DataParallel parallel(model);
  const at::Tensor x = random_on(gpu(0), {4, 4});
  parallel(x);
  model->layer->weight.data().neg_();
  EXPECT_CLOSE(parallel(x), model->forward(x));
}

TEST(DataParallel, OnOneDeviceStillDeliversToAnother) {
  const auto model = make_on<Probed>(gpu(1));
  const at::Tensor x = random_on(at::kCPU, {3, 4});
  const at::Tensor output = DataParallel(model, {.devices = DeviceList{1}, .output_device = 0})(x);
  EXPECT_ON(output, gpu(0));
  EXPECT_CLOSE(output, model->forward(x.to(gpu(1))));
}

TEST(Mirror, AlignsItsCopiesAndTakesAnyLayout) {
  const Tensors originals = {at::rand({3}, gpu(0)),
                             at::rand({2, 5}, gpu(0)).t(),
                             at::rand({4, 4}, gpu(0)).select(1, 1),
                             at::rand({1}, gpu(0)).expand({3}),
                             at::rand({0}, gpu(0)),
                             at::rand({}, gpu(0)),
                             at::arange(3, gpu(0)),
                             at::rand({kBucketBytes / 4 + 1}, gpu(0))};
  Tensors copies;
  for (size_t j = 0; j < originals.size(); ++j) copies.push_back(at::empty({0}));
  detail::Mirror mirror({0, 1}, std::vector<std::string>(originals.size()), originals, {copies},
                        kBucketBytes);
  EXPECT_TRUE(mirror.refresh(false));
  for (const size_t j : {0, 1, 2, 5, 6, 7}) originals[j].add_(1);
  EXPECT_FALSE(mirror.refresh(false));
  for (size_t j = 0; j < originals.size(); ++j) {
    EXPECT_ON(copies[j], gpu(1));
    EXPECT_CLOSE(copies[j], originals[j]);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(copies[j].data_ptr()) % 16, 0);
  }
  EXPECT_EQ(copies[1].strides(), originals[1].strides());
}

}  // namespace
}  // namespace crosswire::cases
