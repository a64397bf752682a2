// The parts that threads share. These also run under ThreadSanitizer.
#include <barrier>
#include <thread>

#include "cases/reference/_models.h"
#include "crosswire/compile.h"
#include "crosswire/kernels.h"
#include "crosswire/multi_device_kernel.h"

namespace crosswire::cases {
namespace {

constexpr int kThreads = 8;

void at_once(const std::function<void(int)>& task) {
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      task(i);
    });
  }
}

TEST(Threads, FirstCallsTraceOnceForEachDeviceAndCompileOnce) {
  const auto shift = compile([](const at::Tensor& x) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // So that the others arrive.
    return x + at::ones({3}, x.options());
  });
  at_once([&](int i) {
    const at::Tensor x = at::full({3}, i, gpu(i % 2));
    for (int call = 0; call < 20; ++call)
      EXPECT_CLOSE(shift(x.to(at::kFloat)), at::full({3}, i + 1.0));
  });
  const CompileStats stats = shift.stats();
  EXPECT_THAT(std::tuple(stats.traces, stats.compiles, stats.bindings),
              testing::FieldsAre(2, 1, 2));
}

TEST(Threads, ReplayWhileOthersTrace) {
  const auto twice = compile([](const at::Tensor& x) { return x * 2; });
  at_once([&](int i) {
    for (int size = 1; size <= 16; ++size) {
      EXPECT_CLOSE(twice(at::ones({size}, gpu(i % 2))), at::full({size}, 2.0));
    }
  });
  EXPECT_EQ(twice.stats().compiles, 16);
}

TEST(Threads, ShareOneDataParallelThroughErrors) {
  const auto model = make_on<Probed>(gpu(0), [](Probed&, const at::Tensor& y) {
    TORCH_CHECK(y.size(0) != 3, "three rows");
    return y;
  });
  DataParallel parallel(model, {.devices = DeviceList{0, 1}});
  at_once([&](int) {
    const c10::NoGradGuard no_grad;
    for (int step = 0; step < 10; ++step) {
      const at::Tensor x = random_on(gpu(0), {8, 4});
      EXPECT_ERROR(parallel(x.slice(0, 1)), "in replica 1 on cuda:1: three rows");
      EXPECT_CLOSE(parallel(x), model->forward(x));
    }
  });
}

TEST(Threads, TrainWithOneCompiledFunctionInEveryReplica) {
  // Autograd's own threads are ordered by atomics inside LibTorch, which ThreadSanitizer cannot
  // see.
  c10::AutogradState& autograd = c10::AutogradState::get_tls_state();
  autograd.set_multithreading_enabled(false);
  const auto squash = compile([](const at::Tensor& y) { return y.tanh(); });
  const auto model =
      make_on<Probed>(gpu(0), [&](Probed&, const at::Tensor& y) { return squash(y); });
  DataParallel parallel(model);
  for (int step = 0; step < 10; ++step) {
    const at::Tensor x = random_on(gpu(0), {2L * device_count(), 4});
    expect_all_close(gradients_of(parallel(x), model->parameters()),
                     gradients_of(model->layer(x).tanh(), model->parameters()));
  }
  EXPECT_EQ(squash.stats().compiles, 1);
  autograd.set_multithreading_enabled(true);
}

// As an Observer does.
TEST(Threads, OfReplicasMayAskTheOriginalsName) {
  const auto model = make_on<Probed>(gpu(0));
  std::barrier together(2);
  model->body = [&](Probed&, const at::Tensor& y) {
    together.arrive_and_wait();
    const std::string name = model->name();
    together.arrive_and_wait();
    EXPECT_EQ(name, "crosswire::cases::Probed");
    return y;
  };
  DataParallel(model, {.devices = DeviceList{0, 1}})(random_on(gpu(0), {2, 4}));
}

TEST(Threads, ShareOneKernel) {
  const auto base = make_on<RBFKernelImpl>(gpu(0));
  MultiDeviceKernel kernel(base);
  at_once([&](int i) {
    const c10::NoGradGuard no_grad;
    const at::Tensor x = random_on(gpu(0), {i + 1, 2});
    for (int call = 0; call < 5; ++call)
      EXPECT_CLOSE(kernel.forward(x).dense(), base->forward(x, x));
  });
}

TEST(Threads, TakeTurnsWhenAskedAndStopAtAnError) {
  detail::Workers workers(DeviceList::all());
  std::vector<size_t> order;
  const auto task = [&](size_t i) {
    order.push_back(i);
    TORCH_CHECK(order.size() != 3, "stop");
  };
  workers.run(2, task, detail::Workers::Order::kInTurn);
  EXPECT_ERROR(workers.run(2, task, detail::Workers::Order::kInTurn), "in replica 0");
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace crosswire::cases
