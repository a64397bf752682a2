// /// script
// [tool.crosswire]
// summary = "A fused chain is compiled once, and each device loads and replays its own copy"
// links = ["https://github.com/pytorch/pytorch/issues/91777"]
//
// [[tool.crosswire.faults]]
// name = "module-shared-between-devices"
// signature = { message = "on cuda:1 with a module of cuda:0", finding = "foreign-launch" }
// ///
#include <c10/core/StreamGuard.h>

#include <future>

#include "cases/reference/_fusion.h"

namespace crosswire::cases {

at::Tensor gated(const at::Tensor& x, const at::Tensor& bias) {
  return ((x * bias.exp().neg() + 2).tanh() * x).relu();
}

TEST(FusedKernels, CostOneCompileAndRunOnEveryDevice) {
  CROSSWIRE_REQUIRES_GPU_BACKEND(2);
  const auto compiled = compile(gated, {.name = "gated"});
  Tensors kept;  // So that no two calls have the same addresses.
  // The trace, the plain launch, the graph's first launch, and its launch with other pointers.
  for (int call = 0; call < 4; ++call) {
    for (const Device& device : DeviceList::all()) {
      const at::Tensor x = kept.emplace_back(at::randn({33, 70}, device.get()));
      const at::Tensor bias = at::randn({70}, device.get());
      at::Tensor& result = kept.emplace_back();
      EXPECT_EQ(dispatches("aten::tanh", [&] { result = compiled(x, bias); }), call == 0);
      EXPECT_ON(result, device.get());
      EXPECT_CLOSE(result, gated(x, bias));
    }
  }
  EXPECT_EQ(compiled.stats().compiles, 1);
  EXPECT_EQ(compiled.stats().bindings, device_count());
}

TEST(FusedKernels, RunFromNewThreadsOnTheirOwnStreams) {
  CROSSWIRE_REQUIRES_GPU_BACKEND(2);
  const auto compiled = compile(gated, {.name = "gated"});
  std::vector<std::future<void>> threads;
  for (const int index : {0, 0, 1, 1}) {
    threads.push_back(std::async(std::launch::async, [&, index] {
      const c10::impl::VirtualGuardImpl accelerator(accelerator_type());
      const c10::StreamGuard side(accelerator.getStreamFromGlobalPool(gpu(index)));
      Tensors inputs;
      Tensors results;
      const at::Tensor bias = at::randn({64}, gpu(index));
      for (int call = 0; call < 20; ++call) {
        results.push_back(compiled(inputs.emplace_back(at::randn({512, 64}, gpu(index))), bias));
      }
      for (size_t i = 0; i < inputs.size(); ++i) EXPECT_CLOSE(results[i], gated(inputs[i], bias));
    }));
  }
  for (auto& thread : threads) thread.get();

  // This thread's first use of CUDA is the replay, so it has no context.
  const at::Tensor x = at::randn({512, 64}, gpu(0));
  const at::Tensor bias = at::randn({64}, gpu(0));
  const at::Tensor expected = gated(x, bias);
  EXPECT_CLOSE(std::async(std::launch::async, [&] { return compiled(x, bias); }).get(), expected);
}

}  // namespace crosswire::cases
