// The reference beside PyTorch, in one process, on one LibTorch and one set of devices.
// Each benchmark alternates the two, and reports their times in microseconds and the ratio.
#include <benchmark/benchmark.h>
#include <pybind11/embed.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/nn/modules/linear.h>

#include <chrono>
#include <iostream>

#include "crosswire/compile.h"
#include "crosswire/compile_cache.h"
#include "crosswire/data_parallel.h"

namespace py = pybind11;

namespace crosswire {
namespace {

constexpr int kLayers = 80;  // A weight and a bias each.
constexpr int kWidth = 8;

// As in peers.py.
struct Stack : torch::nn::Cloneable<Stack> {
  explicit Stack(int64_t count) : used(count) { Stack::reset(); }

  void reset() override {
    layers.clear();
    for (int i = 0; i < kLayers; ++i) {
      layers.emplace_back(register_module(std::to_string(i), torch::nn::Linear(kWidth, kWidth)));
    }
  }
  at::Tensor forward(at::Tensor x) {
    for (int64_t i = 0; i < used; ++i) x = layers[i](x);
    return x;
  }

  int64_t used;
  std::vector<torch::nn::Linear> layers;
};

py::object peer(const char* name) { return py::module_::import("peers").attr(name); }

template <class Action>
double seconds_per_call(int calls, const Action& action) {
  const py::gil_scoped_release unlocked;
  const auto started = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count() / calls;
}

template <class Action>
void compare(benchmark::State& state, int calls, const Action& ours, const py::object& theirs) {
  double our_total = 0;
  double their_total = 0;
  for ([[maybe_unused]] auto round : state) {
    their_total += theirs(calls).cast<double>();
    const double taken = seconds_per_call(calls, ours);
    our_total += taken;
    state.SetIterationTime(taken);
  }
  state.counters["ours_us"] = {our_total * 1e6, benchmark::Counter::kAvgIterations};
  state.counters["pytorch_us"] = {their_total * 1e6, benchmark::Counter::kAvgIterations};
  state.counters["times_faster"] = their_total / our_total;
}

void guard_hit(benchmark::State& state) {
  const auto joined = compile([](const Tensors& parts) { return at::cat(parts); });
  Tensors inputs(static_cast<size_t>(state.range(0)));
  for (at::Tensor& input : inputs) input = at::ones({4}, Device(0).get());
  joined(inputs);
  compare(
      state, 10'000, [&] { TORCH_CHECK(joined.is_compiled_for(inputs)); },
      peer("dynamo_guards")(inputs.size()));
}

// As in peers.py.
at::Tensor ten_operators(const at::Tensor& x) {
  return (((x * 2 + 1).relu() - 3).sigmoid() * x + x).tanh().exp() / 3;
}

void pointwise_call(benchmark::State& state) {
  const auto compiled = compile(ten_operators);
  const at::Tensor x = at::ones({1024}, Device(0).get());
  seconds_per_call(3, [&] { compiled(x); });
  state.counters["eager_us"] = seconds_per_call(1000, [&] { ten_operators(x); }) * 1e6;
  compare(state, 1000, [&] { compiled(x); }, peer("compiled_call")(x.numel()));
}

// A first call on each device: its trace, any compile, the binding and the run.
void compile_for_eight(benchmark::State& state) {
  Tensors inputs;
  for (int index = 0; index < 8; ++index)
    ten_operators(inputs.emplace_back(at::ones({1024}, Device(index).get())));
  const auto first_calls = [&](size_t devices) {
    const auto compiled = compile(ten_operators, {.cache = std::make_shared<CompileCache>()});
    size_t next = 0;
    const double each =
        seconds_per_call(static_cast<int>(devices), [&] { compiled(inputs[next++]); });
    TORCH_CHECK(compiled.stats().compiles == 1);
    return each * static_cast<double>(devices);
  };
  double one = 0;
  double eight = 0;
  for ([[maybe_unused]] auto round : state) {
    one += first_calls(1);
    eight += first_calls(inputs.size());
  }
  state.counters["one_us"] = {one * 1e6, benchmark::Counter::kAvgIterations};
  state.counters["eight_us"] = {eight * 1e6, benchmark::Counter::kAvgIterations};
  state.counters["times_longer"] = eight / one;
}

void data_parallel_step(benchmark::State& state) {
  const int64_t used = state.range(0);
  const bool training = state.range(1) != 0;
  const auto model = std::make_shared<Stack>(used);
  model->to(Device(0).get());
  DataParallel parallel(model, {.devices = DeviceList{0, 1}});
  const at::Tensor x = at::ones({4, kWidth}, Device(0).get());
  const Tensors parameters = model->parameters();
  const auto step_of = [&](auto& module) {
    const c10::AutoGradMode mode(training);
    const at::Tensor output = module.forward(x);
    if (!training) return;
    torch::autograd::grad({output.sum()}, parameters, {}, {}, false, /*allow_unused=*/true);
  };
  const auto step = [&] { step_of(parallel); };
  seconds_per_call(1, step);
  // What the module itself costs, which no wrapper can save.
  state.counters["one_device_us"] = seconds_per_call(100, [&] { step_of(*model); }) * 1e6;
  compare(state, 10, step, peer("data_parallel_step")(kLayers, kWidth, used, training));
}

BENCHMARK(guard_hit)->ArgName("tensors")->Arg(1)->Arg(200)->UseManualTime()->Iterations(20);
BENCHMARK(pointwise_call)->UseManualTime()->Iterations(10);
BENCHMARK(compile_for_eight)->Iterations(20);
BENCHMARK(data_parallel_step)
    ->ArgNames({"layers_run", "training"})
    ->ArgsProduct({{1, kLayers}, {0, 1}})
    ->UseManualTime()
    ->Iterations(10)
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace crosswire

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesString(&config, &config.program_name, CROSSWIRE_PYTHON);
    py::initialize_interpreter(&config);
    py::module_::import("sys").attr("path").attr("append")(CROSSWIRE_PEERS);
    // Under `crosswire exec`, this brings the provider with it.
    benchmark::AddCustomContext("torch", py::str(py::module_::import("torch").attr("__version__")));
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    Py_FinalizeEx();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
