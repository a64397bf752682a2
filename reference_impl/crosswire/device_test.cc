#include "crosswire/device.h"

#include <gtest/gtest-spi.h>

#include "cases/reference/_checks.h"
#include "crosswire/comm.h"

namespace crosswire::cases {
namespace {

TEST(Device, IsTheSameFromAnIntAStringOrADevice) {
  EXPECT_EQ(Device(1), Device("cuda:1"));
  EXPECT_EQ(Device(1), Device(gpu(1)));
  EXPECT_EQ(Device(0).get(), gpu(0));
  EXPECT_NE(Device(0), Device(1));
}

TEST(Device, WithNoIndexIsTheCurrentOneAtThatMoment) {
  std::optional<c10::DeviceGuard> current(gpu(1));
  const std::vector<Device> made = {"cuda", gpu(), c10::kCUDA, Device::current()};
  current.reset();
  EXPECT_THAT(made, testing::Each(Device(1)));
}

TEST(Device, RefusesWhatIsNoAccelerator) {
  EXPECT_ERROR(Device("cpu").index(), "expected a cuda device, got cpu");
  EXPECT_ERROR(Device(c10::kMeta).index(), "got meta");
  EXPECT_ERROR(Device(-1).index(), "got -1");
  EXPECT_ERROR(Device(device_count()).index(), c10::str("from 0 to ", device_count() - 1));
  EXPECT_ERROR(Device(256).index(), "got 256");
  for (const std::string name : {"cuda:256", "cuda:255", "cuda:-1", "gpu:0", "", "1", "cuda: 1"}) {
    EXPECT_ERROR(Device(name).index(), "got \"" + name + '"');
  }
}

TEST(DeviceList, RefusesADuplicateHoweverItIsSpelt) {
  EXPECT_ERROR(DeviceList({0, 1, "cuda"}).size(), "got cuda:0 twice in [cuda:0, cuda:1, cuda:0]");
  EXPECT_ERROR(DeviceList(std::vector<Device>()).size(), "at least one device");
}

TEST(Comm, NamesWhatDoesNotFit) {
  const at::Tensor x = at::ones({4, 2});
  EXPECT_ERROR(scatter(x, {0, 1}, 2), "has dimension 2, got sizes [4, 2]");
  EXPECT_ERROR(scatter(at::Tensor(), {0, 1}), "an undefined one");
  EXPECT_ERROR(scatter_all({x, at::ones({1})}, {0, 1}), "sizes in dimension 0 are 1 and 4");
  EXPECT_ERROR(gather(Tensors(), 0), "at least one part");
  EXPECT_ERROR(gather_all({{x}, {x, x}}, 0), "expected 1 tensors in list 1");
  EXPECT_ERROR(gather_all({{x}, {at::Tensor()}}, 0), "an undefined one");
  EXPECT_ERROR(reduce_add({{x}, {at::ones({2})}}, 0),
               "expected float[4, 2] in every term of sum 0");
}

TEST(RequiresMultigpu, SkipsOnlyWhenDevicesAreLacking) {
  testing::TestPartResultArray results;
  int bodies = 0;
  for (const int count : {device_count(), device_count() + 1}) {
    const testing::ScopedFakeTestPartResultReporter intercepted(&results);
    [&] {
      CROSSWIRE_REQUIRES_MULTIGPU(count);
      ++bodies;
    }();
  }
  EXPECT_EQ(bodies, 1);
  ASSERT_EQ(results.size(), 1);
  EXPECT_TRUE(results.GetTestPartResult(0).skipped());
}

}  // namespace
}  // namespace crosswire::cases
