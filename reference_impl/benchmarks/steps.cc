// A step of a model on two devices. Its host time runs from idle devices until the call returns,
// and its whole time until they are idle again.
#ifdef CROSSWIRE_LIBTORCH_CUDA
#include <torch/nn/parallel/data_parallel.h>
#endif

#include <pybind11/stl.h>

#include <algorithm>

#include "crosswire/backend.h"
#include "crosswire/data_parallel.h"
#include "models.h"
#include "rounds.h"

namespace crosswire {
namespace {

constexpr double kWarmUpSeconds = 0.5;

struct Side {
  std::string name;
  std::function<void()> step;
  std::vector<double> host = {};
  std::vector<double> whole = {};
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void time_in_turn(benchmark::State& state, const DeviceList& devices, std::vector<Side> sides) {
  const py::gil_scoped_release unlocked;
  for (const Side& side : sides) {
    for (int i = 0; i < (side.name.starts_with("captured") ? 3 : 1); ++i) side.step();
  }
  for ([[maybe_unused]] auto round : state) {
    for (Side& side : sides) {
      // A program's steps follow each other, so its threads and caches are warm.
      const auto turn = std::chrono::steady_clock::now();
      while (seconds_since(turn) < kWarmUpSeconds) side.step();
      wait_for(devices);
      const auto started = std::chrono::steady_clock::now();
      side.step();
      side.host.push_back(seconds_since(started));
      wait_for(devices);
      side.whole.push_back(seconds_since(started));
    }
  }
  for (const Side& side : sides) {
    state.counters[side.name + "_host_ms"] = median(side.host) * 1e3;
    state.counters[side.name + "_whole_ms"] = median(side.whole) * 1e3;
    if (&side == sides.data()) continue;
    state.counters[side.name + "_host_ratio"] = median(side.host) / median(sides[0].host);
  }
}

template <class Model>
void step(benchmark::State& state) {
  if (!gpu_backend()) return skip(state, "needs real CUDA: emulated kernels are host time");
  const bool training = state.range(0) != 0;
  const DeviceList devices{0, 1};
  const auto model = std::make_shared<Model>();
  model->to(devices[0].get());
  model->train(training);
  const py::tuple theirs = peer("model_step")(Model::kName, training);
  const at::Tensor batch = at::randn(theirs[2].cast<std::vector<int64_t>>(), devices[0].get());
  const at::Tensor half = batch.chunk(2)[0];
  const Tensors parameters = model->parameters();
  int64_t elements = 0;
  for (const at::Tensor& parameter : parameters) elements += parameter.numel();
  TORCH_CHECK(elements == theirs[1].cast<int64_t>(), "expected the same model on both sides");

  const auto step_of = [&](auto forward) {
    return [&, forward] {
      const c10::AutoGradMode mode(training);
      if (!training) return static_cast<void>(forward());
      for (const at::Tensor& parameter : parameters) parameter.mutable_grad().reset();
      forward().square().mean().backward();
    };
  };
  const auto in_python = [&] {
    const py::gil_scoped_acquire locked;
    theirs[0]();
  };
  DataParallel parallel(model, {.devices = devices});
  std::vector<Side> sides = {{"ours", step_of([&] { return parallel(batch); })},
                             {"python", in_python},
                             // One replica's work, which no wrapper can save.
                             {"one_half", step_of([&] { return model->forward(half); })}};
  DataParallel captured(model, {.devices = devices, .capture = true});
  if (training) sides.push_back({"captured", step_of([&] { return captured(batch); })});
  // Its gradients leave only after the backward pass.
  DataParallel at_end(model,
                      {.devices = devices, .capture = true, .gradient_bucket_bytes = SIZE_MAX});
  if (training) sides.push_back({"captured_at_end", step_of([&] { return at_end(batch); })});
#ifdef CROSSWIRE_LIBTORCH_CUDA
  const std::vector<at::Device> plain(devices.begin(), devices.end());
  sides.push_back({"libtorch", step_of([&] {
                     return torch::nn::parallel::data_parallel(model, batch, plain);
                   })});
#endif
  time_in_turn(state, devices, std::move(sides));
}

// Medians of one repetition, as LibTorch's step initialises a new model for each device.
void once(decltype(benchmark::RegisterBenchmark("", step<ResNet50>)) plan) {
  plan->ArgName("training")->Iterations(7)->Repetitions(1)->Unit(benchmark::kMillisecond);
}
BENCHMARK(step<ResNet50>)->Apply(once)->Arg(0)->Arg(1);
BENCHMARK(step<Transformer>)->Apply(once)->Arg(1);

}  // namespace
}  // namespace crosswire
