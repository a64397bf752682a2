// /// script
// [tool.crosswire]
// summary = "A training step that is replayed as CUDA graphs gives what the eager step gives"
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-addresses"
// signature = { message = "wrong after_move" }
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-host-work"
// signature = { message = "wrong gradient" }
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-kind-of-backward"
// signature = { message = "does not require grad" }
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-other-backward"
// signature = { message = "wrong interrupted" }
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-pending-backward"
// signature = { message = "wrong of_first_call" }
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-settings"
// signature = { message = "replayed under other settings" }
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-training"
// signature = { message = "wrong in_evaluation" }
//
// [[tool.crosswire.faults]]
// name = "capture-ignores-versions"
// signature = { message = "modified by an inplace operation" }
//
// [[tool.crosswire.faults]]
// name = "no-wait-for-captured-memory"
// signature = { message = "overwrites what", finding = "stream-race" }
// ///
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/function.h>

#include <set>

#include "cases/reference/_models.h"
#include "fixtures/case_runner/stand_in_driver.h"

namespace crosswire::cases {

// Runs `work` the first time that autograd reaches its node.
class Interruption final : public torch::autograd::FunctionPreHook {
 public:
  explicit Interruption(std::function<void()> work) : work_(std::move(work)) {}

  Tensors operator()(const Tensors& gradients) override {
    if (const auto work = std::exchange(work_, nullptr)) work();
    return gradients;
  }

 private:
  std::function<void()> work_;
};

class CapturedSteps : public testing::Test {
 protected:
  void SetUp() override {
    CROSSWIRE_REQUIRES_MULTIGPU(2);
    stand_in_for_cuda_graphs();
  }

  static std::set<torch::autograd::Node*> nodes_in(const at::Tensor& output,
                                                   std::string_view name) {
    std::set<torch::autograd::Node*> found;
    std::vector<torch::autograd::Node*> pending = {output.grad_fn().get()};
    while (!pending.empty()) {
      torch::autograd::Node* node = pending.back();
      pending.pop_back();
      if (node->name() == name) found.insert(node);
      for (const torch::autograd::Edge& edge : node->next_edges()) {
        if (edge.function) pending.push_back(edge.function.get());
      }
    }
    return found;
  }

  static size_t replays_in(const at::Tensor& output) {
    return nodes_in(output, "crosswire::CapturedBackward").size();
  }

  static at::Tensor batch() { return random_on(gpu(0), {6, 4}); }

  // Checked steps of training, with a stage for each parameter. Returns the number of replays in the last.
  size_t start(Probed::Body body = {}, const DeviceList& devices = {0, 1}) {
    model_ = make_on<Probed>(gpu(0), std::move(body));
    weights_ = model_->parameters();
    parallel_.emplace(
        model_, ParallelOptions{.devices = devices, .capture = true, .gradient_bucket_bytes = 1});
    size_t replays = 0;
    for (int step = 0; step < 5; ++step) {
      const at::Tensor x = batch();
      at::manual_seed(step);
      const at::Tensor y = (*parallel_)(x);
      at::manual_seed(step);
      replays = replays_in(y);
      const Tensors gradients = gradients_of(y, weights_);
      expect_all_close(gradients, gradients_of(model_->forward(x), weights_));
      const c10::AutoGradMode no_history(false);
      for (size_t j = 0; j < weights_.size(); ++j) weights_[j].sub_(gradients[j], 0.1);
    }
    return replays;
  }

  std::shared_ptr<Probed> model_;
  Tensors weights_;
  std::optional<DataParallel<Probed>> parallel_;
};

TEST_F(CapturedSteps, EachReplicaIsReplayedAndResultsOutliveTheNextStep) {
  ASSERT_EQ(start(), 2);
  const at::Tensor x = batch();
  const at::Tensor y = (*parallel_)(x);
  const Tensors gradients = gradients_of(y, weights_);
  gradients_of((*parallel_)(batch()), weights_);
  EXPECT_CLOSE(y, model_->forward(x));
  expect_all_close(gradients, gradients_of(model_->forward(x), weights_));
}

TEST_F(CapturedSteps, ACallBetweenForwardAndBackwardLeavesItsGradientsAlone) {
  ASSERT_EQ(start({}, {0}), 1);
  const at::Tensor x = batch();
  const at::Tensor first = (*parallel_)(x);
  (*parallel_)(batch());
  const at::Tensor of_first_call = gradients_of(first, weights_)[0];
  EXPECT_CLOSE(of_first_call, gradients_of(model_->forward(x), weights_)[0]);
}

TEST_F(CapturedSteps, AParameterThatMovesIsFollowed) {
  ASSERT_EQ(start(), 2);
  const at::Tensor old_memory = weights_[0].detach();
  weights_[0].set_data(old_memory * 2);
  const at::Tensor x = batch();
  const at::Tensor after_move = (*parallel_)(x);
  EXPECT_CLOSE(after_move, model_->forward(x));
}

TEST_F(CapturedSteps, EvaluationHasItsOwnTrace) {
  ASSERT_EQ(
      start([](Probed& self, const at::Tensor& y) { return y * (self.is_training() ? 2 : 3); }), 2);
  model_->eval();
  const at::Tensor x = batch();
  const at::Tensor in_evaluation = (*parallel_)(x);
  EXPECT_CLOSE(in_evaluation, model_->forward(x));
}

TEST_F(CapturedSteps, OtherKernelSettingsAreNotReplayed) {
  ASSERT_EQ(start(), 2);
  at::globalContext().setDeterministicCuDNN(true);
  const auto undo = c10::make_scope_exit([] { at::globalContext().setDeterministicCuDNN(false); });
  EXPECT_EQ(replays_in((*parallel_)(batch())), 0) << "replayed under other settings";
}

TEST_F(CapturedSteps, WorkOnTheHostIsNotFrozen) {
  start([](Probed&, const at::Tensor& y) { return y * at::rand({}, at::kDouble); }, {0});
}

TEST_F(CapturedSteps, DropoutDrawsWhatEagerModeDraws) {
  EXPECT_EQ(start([](Probed&, const at::Tensor& y) { return at::dropout(y, 0.5, true); }, {0}), 1);
}

TEST_F(CapturedSteps, GradientsCanBeDifferentiatedAndRetained) {
  ASSERT_EQ(start(), 2);
  const auto second_order = [&](const at::Tensor& y) {
    const at::Tensor loss = y.sin().sum();
    const Tensors slopes = torch::autograd::grad({loss}, weights_, {}, true, /*create_graph=*/true);
    const Tensors penalty = torch::autograd::grad({slopes[0].square().sum()}, weights_, {}, true);
    return Tensors{penalty[0], penalty[1], torch::autograd::grad({loss}, weights_)[0]};
  };
  const at::Tensor x = batch();
  const at::Tensor y = (*parallel_)(x);
  ASSERT_EQ(replays_in(y), 2);
  expect_all_close(second_order(y), second_order(model_->forward(x)));
}

TEST_F(CapturedSteps, ABackwardPassMayComeBetweenTheStagesOfAnother) {
  ASSERT_EQ(start(), 2);
  const at::Tensor x = batch();
  const at::Tensor y = (*parallel_)(x);
  const auto retained = [&](const at::Tensor& loss) {
    return torch::autograd::grad({loss}, weights_, {}, /*retain_graph=*/true);
  };
  const at::Tensor other_loss = y.exp().sum();
  Tensors inner;
  const auto stages = nodes_in(y, "crosswire::CapturedStage");
  ASSERT_EQ(stages.size(), 1);
  (*stages.begin())->add_pre_hook(std::make_unique<Interruption>([&] {
    inner = retained(other_loss);
  }));
  const Tensors outer = retained(y.sin().sum());
  const Tensors expected = gradients_of(model_->forward(x), weights_);
  for (size_t j = 0; j < outer.size(); ++j) {
    const at::Tensor& interrupted = outer[j];
    EXPECT_CLOSE(interrupted, expected[j]);
  }
  expect_all_close(inner, retained(model_->forward(x).exp().sum()));
}

TEST_F(CapturedSteps, OnlyAChangeToWhatWasSavedStopsTheBackwardPass) {
  ASSERT_EQ(start([](Probed& self, const at::Tensor& y) { return y * self.layer->bias; }, {0}), 1);
  const auto change_before_backward = [&](const at::Tensor& parameter) {
    const at::Tensor y = (*parallel_)(batch());
    parameter.detach().add_(1);
    gradients_of(y, weights_);
  };
  EXPECT_ERROR(change_before_backward(model_->layer->bias), "modified by an inplace operation");
  EXPECT_NO_THROW(change_before_backward(model_->layer->weight));
}

TEST_F(CapturedSteps, CallsOnOtherStreamsTakeTurnsWithTheGraphsMemory) {
  ASSERT_EQ(start({}, {0}), 1);
  const at::Tensor x = batch();
  const at::Tensor expected = model_->forward(x).cpu();
  Tensors results;
  std::vector<c10::Stream> streams;
  for (int i = 0; i < 2; ++i) {
    streams.push_back(c10::impl::VirtualGuardImpl(gpu().type()).getStreamFromGlobalPool(gpu(0)));
    const c10::StreamGuard current(streams.back());
    results.push_back((*parallel_)(x).detach());
  }
  for (const c10::Stream& stream : streams) stream.synchronize();
  for (const at::Tensor& result : results) EXPECT_CLOSE(result, expected);
}

}  // namespace crosswire::cases
