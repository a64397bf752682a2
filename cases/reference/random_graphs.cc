// /// script
// [tool.crosswire]
// summary = "Compiled equals eager over seeded random graphs, placements and call orders"
//
// [[tool.crosswire.faults]]
// name = "guard-ignores-index"
// signature = { message = "differs from eager", finding = "guard-missing" }
//
// [[tool.crosswire.faults]]
// name = "guard-omits-current-device"
// signature = { message = "differs from eager", finding = "guard-missing" }
//
// [[tool.crosswire.faults]]
// name = "key-omits-current-device"
// signature.message = "differs from eager"
// signature.finding = "cache-key-collision"
// signature.layer = "reference"
//
// [[tool.crosswire.faults]]
// name = "executable-shared-between-devices"
// signature.message = "differs from eager"
// signature.finding = "cache-key-collision"
// signature.layer = "reference"
// ///
#include <random>

#include "cases/reference/_models.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

// A program is its seed: each run draws the same steps. All its tensors are 3x3.
Tensors random_program(uint32_t seed, const Tensors& inputs) {
  std::mt19937 random(seed);
  Tensors pool = inputs;
  pool.push_back(at::eye(3, at::kDouble));
  const auto pick = [&] { return pool[random() % pool.size()]; };
  const auto somewhere = [&] {
    const std::array places = {gpu(), gpu(0), gpu(1), c10::Device(c10::kCPU), pick().device()};
    return at::device(places[random() % places.size()]).dtype(at::kDouble);
  };
  for (uint32_t steps = 1 + random() % 8; steps > 0; --steps) {
    const at::Tensor a = pick();
    const std::vector<std::function<at::Tensor()>> choices = {
        [&] { return a.sin(); }, [&] { return a.t(); },
        [&] { return a.contiguous().view({9}).flip(0).view({3, 3}); },
        [&] { return a + pick().to(a.device()); },
        [&] { return a.mm(pick().to(a.device())).tanh(); }, [&] { return a.to(somewhere()); },
        [&] { return at::arange(9, somewhere()).view({3, 3}).cos(); },
        [&] { return at::cat(a.split(2, 1), 1); },
        [&] { return a * static_cast<double>(a.get_device() + 2); },
        // A write to whatever has no history: an input, a constant, or a view of one.
        [&] { return a.requires_grad() ? a : a.mul_(0.5); },
        [&] { return a.requires_grad() ? a : a.add_(pick().detach().to(a.device()).cos()); },
        [&] {
          const c10::DeviceGuard inner(gpu(static_cast<int>(random() % 2)));
          const c10::NoGradGuard no_grad;
          return a.to(gpu()).neg();
        }};
    pool.push_back(choices[random() % choices.size()]());
  }
  return {pool.back(), pick().square()};
}

// The outputs, the inputs as the call left them, and the gradients.
Tensors observe_call(const CompiledFunction::Function& function, const Tensors& originals,
                     bool same_tensor_twice) {
  Tensors inputs;
  for (const at::Tensor& original : originals) {
    inputs.push_back(original.detach().clone().requires_grad_(original.requires_grad()));
  }
  if (same_tensor_twice) inputs.back() = inputs.front();
  Tensors seen = function(inputs);
  if (seen[0].requires_grad()) seen[0].sin().sum().backward();
  for (const at::Tensor& input : inputs) {
    seen.insert(seen.end(), {input, input.grad().defined() ? input.grad() : at::zeros({})});
  }
  return seen;
}

TEST(RandomGraphs, EqualEager) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  constexpr uint32_t kPrograms = 150;
  constexpr int kCalls = 24;
  // The flag is 0 unless it is given, so the seeds are fixed.
  const auto first_seed = static_cast<uint32_t>(GTEST_FLAG_GET(random_seed)) * kPrograms;
  size_t replays = 0;
  for (uint32_t seed = first_seed; seed < first_seed + kPrograms; ++seed) {
    const auto eager = [seed](const Tensors& inputs) { return random_program(seed, inputs); };
    const auto program = compile(eager, {.name = "program"});
    std::mt19937 random(~seed);
    const auto any_gpu = [&] {
      return gpu(static_cast<int>(random() % std::min(device_count(), 3)));
    };
    Tensors inputs(seed % 3);
    for (int call = 0; call < kCalls; ++call) {
      for (at::Tensor& input : inputs) {
        if (input.defined() && random() % 4 != 0) continue;
        input = random_on(random() % 4 == 0 ? c10::kCPU : any_gpu(), {3, 3})
                    .requires_grad_(seed % 2 == 0);
      }
      const c10::DeviceGuard current(any_gpu());
      const bool twice = !inputs.empty() && random() % 4 == 0;
      const std::string where =
          c10::str("call ", call, " of program ", seed, " differs from eager: ");
      const Tensors expected = observe_call(eager, inputs, twice);
      Tensors actual;
      const std::string error = error_of([&] { actual = observe_call(program, inputs, twice); });
      if (!error.empty()) FAIL() << where << error;
      for (size_t i = 0; i < expected.size(); ++i) {
        auto verdict = is_on("", "", actual[i], expected[i].device());
        if (verdict) verdict = is_close("result", "", actual[i], expected[i]);
        if (!verdict) FAIL() << where << verdict.message();
      }
    }
    ASSERT_THAT(program.stats().fallbacks, testing::IsEmpty()) << "program " << seed;
    replays += kCalls - program.stats().traces;
  }
  EXPECT_GT(replays, kPrograms * kCalls / 2);
}

}  // namespace crosswire::cases
