#include "cases/reference/_checks.h"
#include "crosswire/compile.h"
#include "crosswire/modes.h"

// AddressSanitizer's own count, which sees every allocator. Null in other builds.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] int __sanitizer_install_malloc_and_free_hooks(
    void (*on_malloc)(const volatile void*, size_t), void (*on_free)(const volatile void*));

namespace crosswire::cases {
namespace {

thread_local size_t allocations = 0;

class EachGuard : public testing::Test {
 protected:
  // What fails when the function, traced on a [2, 3] of cuda:0, is called with these.
  std::vector<std::string> failures_for(const Tensors& inputs) {
    failures_.clear();
    function_.call(inputs);
    return failures_;
  }
  void SetUp() override { function_.call({x}); }

  const at::Tensor x = at::ones({2, 3}, gpu(0));

 private:
  std::vector<std::string> failures_;
  CompiledFunction function_{
      [](const Tensors&) { return Tensors{at::ones({1}, gpu())}; },
      {.on_guard_failure =
           [this](const GuardFailure& one) {
             failures_.push_back(c10::str(one.guard, ": ", one.expected, " -> ", one.actual));
           },
       .on_fallback = [](const std::string&) {},
       .max_traces = 1}};
};

using testing::Contains;
using testing::ElementsAre;
using testing::StartsWith;

TEST_F(EachGuard, OfATensorFailsByNameWithBothValues) {
  EXPECT_THAT(failures_for({x.clone()}), testing::IsEmpty());
  EXPECT_THAT(failures_for({x.to(gpu(1))}), ElementsAre("device-index: cuda:0 -> cuda:1"));
  EXPECT_THAT(failures_for({x.cpu()}),
              ElementsAre("device-type: cuda -> cpu", "device-index: cuda:0 -> none"));
  EXPECT_THAT(failures_for({x.to(at::kDouble)}), ElementsAre("dtype: Float -> Double"));
  EXPECT_THAT(failures_for({x.slice(0, 1)}), ElementsAre("sizes: [2, 3] -> [1, 3]"));
  EXPECT_THAT(failures_for({x.t().contiguous().t()}), ElementsAre("strides: [3, 1] -> [1, 2]"));
  EXPECT_THAT(failures_for({x.clone().requires_grad_()}),
              ElementsAre("requires-grad: false -> true"));
  EXPECT_THAT(failures_for({at::Tensor()}), ElementsAre("defined: true -> false"));
  EXPECT_THAT(failures_for({x.cpu().to_sparse()}), Contains(StartsWith("tensor-kind")));
  EXPECT_THAT(failures_for({}), ElementsAre("input-count: 1 -> 0"));
}

TEST_F(EachGuard, OfTheCallFailsByNameWithBothValues) {
  const auto under = [&](const Modes& modes) {
    const ModesGuard guard(modes);
    return failures_for({x});
  };
  EXPECT_THAT(under({.grad = false}), ElementsAre("grad-mode: true -> false"));
  EXPECT_THAT(under({.inference = true}), Contains("inference-mode: false -> true"));
  EXPECT_THAT(under({.autocast = at::kBFloat16}),
              ElementsAre("autocast: off, and on the CPU off -> BFloat16, and on the CPU off"));
  c10::set_default_dtype(c10::scalarTypeToTypeMeta(at::kDouble));
  EXPECT_THAT(under({}), ElementsAre("default-dtype: Float -> Double"));
  c10::set_default_dtype(c10::scalarTypeToTypeMeta(at::kFloat));
  const c10::DeviceGuard current(gpu(1));
  EXPECT_THAT(under({}), ElementsAre("current-device: cuda:0 -> cuda:1"));
}

TEST(GuardHit, AllocatesNothing) {
  if (!__sanitizer_install_malloc_and_free_hooks) GTEST_SKIP() << "needs AddressSanitizer";
  __sanitizer_install_malloc_and_free_hooks([](const volatile void*, size_t) { ++allocations; },
                                            [](const volatile void*) {});
  const at::Tensor captured = at::ones({2});
  const auto function = compile([&](const at::Tensor& x) { return x + captured.to(gpu()); });
  const Tensors inputs = {at::ones({1, 2, 1, 2, 1, 2, 2}, gpu(0))};
  function(at::ones({2}, gpu(0)));
  function(inputs[0]);
  ASSERT_GT(std::exchange(allocations, 0), 0);
  const bool hit = function.is_compiled_for(inputs);
  EXPECT_EQ(allocations + 0, 0);
  EXPECT_TRUE(hit);
}

TEST(CurrentDeviceGuard, IsThereWhenTheFunctionOnlyAsksForTheIndex) {
  const auto scaled = compile([](const at::Tensor& x) { return x * Device::current().index(); });
  for (const int index : {0, 1, 0}) {
    const c10::DeviceGuard current(gpu(index));
    EXPECT_CLOSE(scaled(at::ones({1})), at::full({1}, index * 1.0));
  }
}

TEST(StorageOffsetGuard, IsThereForAsStrided) {
  const auto first =
      compile([](const at::Tensor& x) { return x.as_strided({1}, {1}, x.storage_offset()); });
  const at::Tensor all = at::arange(4.0, gpu(1));
  for (const int at : {0, 2}) EXPECT_CLOSE(first(all.narrow(0, at, 2)), all.narrow(0, at, 1));
}

TEST(CapturedTensorGuard, NoticesOneThatWasReplaced) {
  at::Tensor scale = at::ones({1}, gpu(1));
  const auto scaled = compile([&](const at::Tensor& x) { return x * scale; });
  const at::Tensor x = at::ones({1}, gpu(1));
  scaled(x);
  scale.mul_(2);
  EXPECT_CLOSE(scaled(x), scale);
  EXPECT_EQ(scaled.stats().traces, 1);
  scale = scale + 5;
  EXPECT_CLOSE(scaled(x), scale);
}

}  // namespace
}  // namespace crosswire::cases
