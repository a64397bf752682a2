// /// script
// [tool.crosswire]
// summary = "What the reference keeps between calls is safe on whichever streams they come"
//
// [[tool.crosswire.faults]]
// name = "no-wait-for-replicas"
// signature = { message = "overwrites what", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-to-free-replicas"
// signature = { message = "uses freed memory", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-for-constants"
// signature = { message = "reads what", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-to-free-constants"
// signature = { message = "uses freed memory", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-for-points"
// signature = { message = "reads what", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-for-gradients"
// signature = { message = "reads what", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-for-bucket"
// signature = { message = "reads what", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-for-sums"
// signature = { message = "reads what", finding = "stream-race" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-to-free-gradients"
// signature = { message = "uses freed memory", finding = "stream-race" }
// ///
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "cases/reference/_models.h"
#include "crosswire/backend.h"
#include "crosswire/compile.h"
#include "crosswire/compile_cache.h"
#include "crosswire/gp/scatter_cache.h"

namespace crosswire::cases {

// Two sets of streams, which nothing here orders with each other.
class ChangingStreams : public testing::Test {
 protected:
  using Streams = std::vector<c10::Stream>;

  void SetUp() override {
    CROSSWIRE_REQUIRES_MULTIGPU(2);
    const c10::impl::VirtualGuardImpl accelerator(accelerator_type());
    for (Streams* streams : {&first_, &second_}) {
      for (const int index : {0, 1})
        streams->push_back(accelerator.getStreamFromGlobalPool(gpu(index)));
    }
    x_ = random_on(gpu(0), {6, 4});
  }

  template <class Action>
  at::Tensor on(const Streams& streams, const Action& action) {
    const c10::MultiStreamGuard current(streams);
    return action();
  }

  // Takes whatever small blocks have been freed there.
  void reuse_memory_of(c10::Stream stream) {
    const c10::StreamGuard current(stream);
    Tensors taken;
    for (int i = 0; i < 64; ++i) taken.push_back(at::zeros({128}, stream.device()));
  }

  void finish() {
    for (const Streams& streams : {first_, second_}) {
      for (const c10::Stream& stream : streams) stream.synchronize();
    }
  }

  Streams first_;
  Streams second_;
  at::Tensor x_;
};

TEST_F(ChangingStreams, ReplicasAreNeitherRefilledNorFreedInUse) {
  const c10::AutoGradMode no_gradients(false);
  const auto model = make_on<Probed>(gpu(0));
  const at::Tensor expected = model->forward(x_).cpu();
  std::optional<DataParallel<Probed>> parallel;
  const at::Tensor early = on(first_, [&] {
    return parallel.emplace(model, ParallelOptions{.devices = DeviceList{0, 1}})(x_);
  });
  const at::Tensor late = on(second_, [&] { return (*parallel)(x_); });
  parallel.reset();
  reuse_memory_of(first_[1]);
  finish();
  EXPECT_CLOSE(early, expected);
  EXPECT_CLOSE(late, expected);
}

TEST_F(ChangingStreams, ConstantsAreNeitherReadEarlyNorFreedInUse) {
  const auto ramp = [](const at::Tensor& x) { return x + at::arange(4, x.options()).square(); };
  const at::Tensor expected = ramp(x_).cpu();
  at::Tensor late;
  {
    const auto compiled =
        compile(ramp, {.cache = std::make_shared<CompileCache>(), .backend = interpreter()});
    on(first_, [&] { return compiled(x_); });
    late = on(second_, [&] { return compiled(x_); });
  }
  reuse_memory_of(first_[0]);
  finish();
  EXPECT_CLOSE(late, expected);
}

TEST_F(ChangingStreams, KeptPointsAreNotComparedEarly) {
  detail::ScatterCache points(detail::ScatterCache::Form::kRows);
  // A copy to a second device would make the host wait too.
  const auto scatter = [&] { return points.get(x_, DeviceList{0})[0]; };
  on(first_, scatter);
  const at::Tensor late = on(second_, scatter);
  finish();
  EXPECT_CLOSE(late, x_);
}

TEST_F(ChangingStreams, GradientsAreNotReducedEarly) {
  const auto model = make_on<Probed>(gpu(0));
  const at::Tensor expected = gradients_of(model->forward(x_), model->parameters())[0].cpu();
  const at::Tensor found = on(first_, [&] {
    DataParallel parallel(model, {.devices = DeviceList{0, 1}});
    return gradients_of(parallel(x_), model->parameters())[0].cpu();
  });
  EXPECT_CLOSE(found, expected);
}

TEST_F(ChangingStreams, BucketsThatLeaveDuringBackwardAreNeitherReadEarlyNorFreedInUse) {
  const auto model = make_on<Probed>(gpu(0));
  const Tensors expected = gradients_of(model->forward(x_), model->parameters());
  DataParallel parallel(model, {.devices = DeviceList{0, 1}, .gradient_bucket_bytes = 1});
  for (int step = 0; step < 3; ++step) {
    const Tensors found = gradients_of(parallel(x_), model->parameters());
    reuse_memory_of(c10::impl::VirtualGuardImpl(accelerator_type()).getStream(gpu(1)));
    expect_all_close(found, expected);
  }
}

}  // namespace crosswire::cases
