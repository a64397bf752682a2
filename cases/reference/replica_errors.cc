// /// script
// [tool.crosswire]
// summary = "An error names its replica and device, and the same threads and replicas go on"
//
// [[tool.crosswire.faults]]
// name = "replica-bound-to-original"
// signature = { message = "in replica 1 on cuda:1", finding = "replica-aliases-original" }
// ///
#include <unistd.h>

#include <mutex>
#include <set>

#include "cases/reference/_models.h"

namespace crosswire::cases {

TEST(Replicas, AndTheirThreadsLastFromStepToStep) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  std::mutex mutex;
  std::set<std::tuple<int, const Probed*, pid_t>> seen;
  DataParallel parallel(make_on<Probed>(gpu(0), [&](Probed& replica, const at::Tensor& y) {
    EXPECT_ON(y, Device::current());
    const std::scoped_lock lock(mutex);
    seen.emplace(y.get_device(), &replica, gettid());
    return y;
  }));
  for (int step = 0; step < 5; ++step) parallel(random_on(gpu(0), {device_count(), 4}));
  EXPECT_EQ(seen.size(), device_count());
}

TEST(ReplicaErrors, NameTheReplicaAndLeaveTheModuleUsable) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  std::atomic<bool> broken = true;
  const auto model = make_on<Probed>(gpu(1), [&](Probed&, const at::Tensor& y) {
    if (broken && y.get_device() == 0) throw std::out_of_range("no such class");
    return y;
  });
  DataParallel parallel(model, {.devices = DeviceList{1, 0}});
  const at::Tensor x = random_on(gpu(1), {4, 4});
  try {
    parallel(x);
    FAIL() << "nothing was thrown";
  } catch (const ReplicaError& error) {
    EXPECT_STREQ(error.what(), "in replica 1 on cuda:0: no such class");
    EXPECT_EQ(error.device(), Device(0));
    EXPECT_THROW(std::rethrow_exception(error.cause()), std::out_of_range);
  }
  broken = false;
  EXPECT_CLOSE(parallel(x), model->forward(x));
}

}  // namespace crosswire::cases
