// /// script
// [tool.crosswire]
// summary = "Like devices share one compile, and each loads its own copy"
// links = ["https://github.com/pytorch/pytorch/issues/91777"]
//
// [[tool.crosswire.faults]]
// name = "artifact-not-shared"
// signature = { message = "stats().compiles" }
// ///
#include "cases/reference/_typed_backend.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(LikeDevices, CostOneCompile) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto backend = std::make_shared<TypedBackend>(1);
  const auto shift = compile([](const at::Tensor& x) { return x + at::ones({2}, x.options()); },
                             {.name = "shift", .backend = backend});
  for (const Device& device : DeviceList::all()) shift(at::ones({2}, device.get()));
  EXPECT_EQ(shift.stats().compiles, 1);
  EXPECT_THAT(backend->loaded_on, testing::ElementsAreArray(DeviceList::all()));

  const auto first = shift.keys_for({at::ones({2}, gpu(0))});
  const auto second = shift.keys_for({at::ones({2}, gpu(1))});
  EXPECT_EQ(first.artifact, second.artifact);
  EXPECT_THAT(diff(first.executable, second.executable),
              testing::ElementsAre(KeyDifference{"the device of input 0", "cuda:0", "cuda:1"}));
}

}  // namespace crosswire::cases
