// /// script
// [tool.crosswire]
// summary = "An int, a string and a c10::Device name the same output device, and 0 is one"
// links = ["https://github.com/pytorch/pytorch/issues/9984"]
//
// [[tool.crosswire.faults]]
// name = "output-device-zero-is-absent"
// signature = { message = "on cuda:0, got cuda:1" }
//
// [[tool.crosswire.faults]]
// name = "bare-device-is-zero"
// signature = { message = "on cuda:1, got cuda:0" }
// ///
#include "cases/reference/_models.h"

namespace crosswire::cases {

TEST(OutputDevice, MayBeZeroWhenTheModuleIsElsewhere) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(1));
  const at::Tensor x = random_on(gpu(1), {4, 4});
  for (const Device& first : {Device(0), Device("cuda:0"), Device(gpu(0))}) {
    DataParallel parallel(model, {.devices = DeviceList{1, 0}, .output_device = first});
    EXPECT_ON(parallel(x), gpu(0));
    EXPECT_CLOSE(parallel(x), model->forward(x));
  }
  EXPECT_ON(DataParallel(model, {.devices = DeviceList{"cuda:1", "cuda:0"}})(x), gpu(1));
}

TEST(OutputDevice, WithNoIndexIsTheOneThatWasCurrentAtConstruction) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  std::optional<c10::DeviceGuard> current(gpu(1));
  DataParallel by_name(model, {.output_device = "cuda"});
  DataParallel by_device(model, {.output_device = gpu()});
  current.reset();
  EXPECT_ON(by_name(random_on(gpu(0), {4, 4})), gpu(1));
  EXPECT_ON(by_device(random_on(gpu(0), {1, 4})), gpu(1));
}

}  // namespace crosswire::cases
