#include "harness/env/provider.h"

#include <gmock/gmock.h>

#include "harness/base/errors.h"

namespace crosswire {
namespace {

std::string visible_devices(const std::vector<Gpu>& gpus, Variables variables = {}) {
  lease_gpus(gpus, variables);
  return variables["CUDA_VISIBLE_DEVICES"];
}

Machine machine_with(size_t gpus, int cuda_major = 13) {
  Machine machine{{}, cuda_major};
  for (size_t i = 0; i < gpus; ++i) machine.gpus.push_back({"GPU-" + std::to_string(i), "Card"});
  return machine;
}

std::string choice(const Machine& machine, int devices = 2, const char* torch_cuda = "13.0") {
  const Provider provider = choose_provider("auto", devices, machine, torch_cuda);
  return provider.name + ": " + provider.reason;
}

TEST(Provider, AutoTakesTheFirstThatCanServeAndSaysWhy) {
  EXPECT_EQ(choice(machine_with(4)), "native: there are 4 GPUs");
  EXPECT_EQ(choice(machine_with(2), 3), "split: there are 2 GPUs, and 3 devices are needed");
  EXPECT_EQ(choice(machine_with(1)), "split: there is one GPU, and 2 devices are needed");
  EXPECT_EQ(choice(machine_with(1), 9), "emulated: split gives at most 8 devices, not 9");
  EXPECT_EQ(choice(machine_with(1), 2, "11.8"), "emulated: split needs CUDA 12 or 13, not 11");
  EXPECT_EQ(choice(machine_with(2), 2, ""), "emulated: this PyTorch is not a CUDA build");
  EXPECT_EQ(choice(machine_with(0)), "emulated: there is no NVIDIA driver");
}

TEST(Provider, OneThatWasAskedForNeverFallsBack) {
  EXPECT_THROW(choose_provider("native", 2, machine_with(1), "13.0"), Unusable);
  EXPECT_THROW(choose_provider("split", 2, machine_with(1), ""), Unusable);
  EXPECT_EQ(choose_provider("split", 2, machine_with(4), "13.0").gpus.size(), 1);
}

TEST(Provider, ACasesOwnVisibleDevicesChooseAmongItsGpus) {
  const std::vector<Gpu> lease = {{"GPU-c", ""}, {"GPU-d", ""}};
  EXPECT_EQ(visible_devices(lease), "GPU-c,GPU-d");
  EXPECT_EQ(visible_devices(lease, {{"CUDA_VISIBLE_DEVICES", "1, 0,2,0"}}), "GPU-d,GPU-c");
  EXPECT_EQ(visible_devices(lease, {{"CUDA_VISIBLE_DEVICES", ""}}), "");
}

TEST(Provider, DoesNotFallBackFromAGpuThatCannotBeUsed) {
  Machine broken;
  EXPECT_EQ(choose_provider("auto", 2, broken, "13.0").name, kEmulated);
  broken.is_broken = true;
  EXPECT_THROW(choose_provider("auto", 2, broken, "13.0"), Unusable);
  EXPECT_EQ(choose_provider(kEmulated, 2, broken, "13.0").name, kEmulated);
  EXPECT_THROW(choose_provider("auto", 2, machine_with(2), "99.0"), Unusable);
}

TEST(CTest, AllotsGpusByOrdinal) {
  const auto allotted = [](const char* first, const char* second) {
    return visible_devices(
        allotted_by_ctest(machine_with(4).gpus, {{"CTEST_RESOURCE_GROUP_COUNT", "2"},
                                                 {"CTEST_RESOURCE_GROUP_0_GPUS", first},
                                                 {"CTEST_RESOURCE_GROUP_1_GPUS", second}}));
  };
  EXPECT_EQ(allotted("id:3,slots:1", "id:1,slots:1;id:2,slots:1"), "GPU-1,GPU-2,GPU-3");
  EXPECT_EQ(allotted("id:0,slots:1", "id:0,slots:1"), "GPU-0");
  EXPECT_THROW(allotted("id:0,slots:1", "id:4,slots:1"), Unusable);
  EXPECT_EQ(allotted_by_ctest(machine_with(4).gpus, {}).size(), 4);
}

}  // namespace
}  // namespace crosswire
