// /// script
// [tool.crosswire]
// summary = "A compiled function that copies between devices follows both of its inputs"
//
// [[tool.crosswire.faults]]
// name = "executable-shared-between-devices"
// signature.message = "on cuda:1, got cuda:0"
// signature.finding = "cache-key-collision"
// signature.layer = "reference"
//
// [[tool.crosswire.faults]]
// name = "guard-ignores-index"
// signature = { message = "on cuda:1, got cuda:0", finding = "guard-missing" }
// ///
#include "cases/reference/_checks.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(CopyingGraph, FollowsBothInputs) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto send =
      compile([](const at::Tensor& x, const at::Tensor& to) { return (x * 2).to(to.device()); },
              {.name = "send"});
  for (const auto& [from, to] : {std::pair(1, 0), {0, 1}, {1, 1}, {0, 0}}) {
    const at::Tensor x = at::randn({3}, gpu(from));
    for (int call = 0; call < 2; ++call) {
      const at::Tensor result = send(x, at::ones({1}, gpu(to)));
      EXPECT_ON(result, gpu(to));
      EXPECT_CLOSE(result, x * 2);
    }
  }
}

TEST(CopyingGraph, TellsANamedDeviceFromAnInputsThatEqualsIt) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto to_first =
      compile([](const at::Tensor& x) { return x.neg().to(gpu(0)); }, {.name = "to_first"});
  for (const int index : {0, 0, 1, 1}) EXPECT_ON(to_first(at::ones({2}, gpu(index))), gpu(0));
}

}  // namespace crosswire::cases
