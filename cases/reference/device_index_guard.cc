// /// script
// [tool.crosswire]
// summary = "A function that was compiled on one device fails the device-index guard on another"
// links = ["https://github.com/pytorch/pytorch/issues/91777"]
//
// [[tool.crosswire.faults]]
// name = "guard-ignores-index"
// signature = { message = "expected the guard device-index to fail", finding = "guard-missing" }
// ///
#include "cases/reference/_checks.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(DeviceIndexGuard, FailsByNameWithBothIndices) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  std::vector<std::string> failures;
  const auto third = compile([](const at::Tensor& x) { return x / 3; },
                             {.name = "third", .on_guard_failure = [&](const auto& one) {
                                failures.push_back(one.str());
                              }});
  for (const int index : {0, 1, 0, 1}) {
    const at::Tensor x = at::randn({3}, gpu(index));
    EXPECT_ON(third(x), gpu(index));
    EXPECT_CLOSE(third(x), x / 3);
  }
  if (failures.empty()) FAIL() << "expected the guard device-index to fail, and none did";
  EXPECT_THAT(failures,
              testing::ElementsAre(
                  "guard device-index of third failed on input 0: expected cuda:0, got cuda:1"));
}

TEST(DeviceIndexGuard, MakesAFactoryFollowItsInput) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto threes = compile(
      [](const at::Tensor& x) { return at::full(x.sizes(), 3, x.options()); }, {.name = "threes"});
  for (const int index : {0, 1, 0, 1}) EXPECT_ON(threes(at::ones({2}, gpu(index))), gpu(index));
}

}  // namespace crosswire::cases
