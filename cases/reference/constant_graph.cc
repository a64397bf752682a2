// /// script
// [tool.crosswire]
// summary = "Each device has its own copy of a compiled function's constants"
// links = ["https://github.com/pytorch/pytorch/issues/147405"]
//
// [[tool.crosswire.faults]]
// name = "executable-shared-between-devices"
// signature.message = "on cuda:1, got cuda:0"
// signature.finding = "cache-key-collision"
// signature.layer = "reference"
// ///
#include <torch/csrc/autograd/generated/variable_factories.h>

#include "cases/reference/_checks.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(ConstantGraph, IsReturnedAfreshOnTheCurrentDevice) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto primes =
      compile([] { return torch::tensor({2.0, 3.0, 5.0}, gpu()); }, {.name = "primes"});
  for (const int index : {0, 0, 0, 1, 1, 1}) {
    const c10::DeviceGuard current(gpu(index));
    const at::Tensor result = primes();
    EXPECT_ON(result, gpu(index));
    EXPECT_CLOSE(result, torch::tensor({2.0, 3.0, 5.0}));
    result.zero_();  // The next call must not see this.
  }
  EXPECT_THAT(primes.stats().fallbacks, testing::IsEmpty());
}

TEST(ConstantGraph, IsOnTheDeviceOfTheInputThatItMeets) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto ramp =
      compile([](const at::Tensor& x) { return x + at::arange(3, x.options()).square(); },
              {.name = "ramp"});
  for (const int index : {0, 0, 1, 1}) {
    EXPECT_CLOSE(ramp(at::ones({3}, gpu(index))), at::arange(3.0).square() + 1);
  }
}

}  // namespace crosswire::cases
