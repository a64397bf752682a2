// /// script
// [tool.crosswire]
// summary = "A device never gets code that was compiled for another architecture"
//
// [[tool.crosswire.faults]]
// name = "key-omits-architecture"
// signature.message = "code for type 0 was loaded on type 1"
// signature.finding = "cache-key-collision"
// signature.layer = "reference"
// ///
#include "cases/reference/_typed_backend.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(UnlikeDevices, GetTheirOwnCode) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto backend = std::make_shared<TypedBackend>(2);
  const auto sine =
      compile([](const at::Tensor& x) { return x.sin(); }, {.name = "sine", .backend = backend});
  for (const Device& device : DeviceList::all()) sine(at::ones({2}, device.get()));
  EXPECT_THAT(backend->loaded_on, testing::ElementsAreArray(DeviceList::all()));
}

}  // namespace crosswire::cases
