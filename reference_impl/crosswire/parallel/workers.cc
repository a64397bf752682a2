#include "crosswire/parallel/workers.h"

#include <c10/util/ScopeExit.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "crosswire/compat.h"
#include "crosswire/replica_error.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

thread_local std::optional<Workers::Replica> own_replica;

}  // namespace

class Workers::Thread {
 public:
  struct Job {
    const std::function<void(size_t)>* task;
    Modes modes;
    c10::Stream stream;
  };

  explicit Thread(Replica replica) : thread_([this, replica] { serve(replica); }) {}

  ~Thread() {
    signal([&] { stopping_ = true; });
    thread_.join();
  }

  void start(const Job& job) {
    signal([&] { job_ = job; });
  }

  std::exception_ptr finish() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !job_; });
    return std::exchange(error_, nullptr);
  }

 private:
  template <class Change>
  void signal(const Change& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
    }
    changed_.notify_one();
  }

  void serve(Replica replica) {
    own_replica = replica;
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return job_ || stopping_; });
      if (!job_) return;
      lock.unlock();
      try {
        perform(*job_, replica);
      } catch (...) {
        error_ = std::current_exception();
      }
      signal([&] { job_.reset(); });
    }
  }

  void perform(const Job& job, Replica replica) {
    // Set for good: restoring device 0 after each job would give that device a context.
    const c10::impl::VirtualGuardImpl accelerator(replica.device.type());
    accelerator.setDevice(replica.device);
    accelerator.exchangeStream(job.stream);
    // Choosing the device that is current already binds no context, and Triton needs one.
    if (!std::exchange(has_context_, true)) job.stream.query();

    const ModesGuard modes(job.modes);
    // Autocast keeps its casts of the weights until it is told to drop them.
    const auto drop_casts = c10::make_scope_exit(at::autocast::clear_cache);
    (*job.task)(replica.number);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Job> job_;
  std::exception_ptr error_;
  bool stopping_ = false;
  bool has_context_ = false;
  std::thread thread_;
};

Workers::Workers(DeviceList devices) : devices_(std::move(devices)), process_(getpid()) {}

Workers::~Workers() { abandon_if_forked(); }

// A forked child, such as a data loader's, has none of the threads, and joining them would hang.
void Workers::abandon_if_forked() {
  if (const pid_t now = getpid(); std::exchange(process_, now) == now) return;
  for (auto& thread : threads_) std::ignore = thread.release();
  threads_.clear();
}

void Workers::run(size_t count, const std::function<void(size_t)>& task, Order order) {
  abandon_if_forked();
  // Whatever can throw comes before the first start, as a running job refers to `task`.
  const Modes modes = rules().modes_for_worker(Modes::current());
  std::vector<Thread::Job> jobs;
  for (size_t i = 0; i < count; ++i) {
    jobs.push_back({&task, modes, rules().stream_for_worker(current_stream(devices_[i]))});
    if (i == threads_.size()) threads_.push_back(std::make_unique<Thread>(Replica{i, devices_[i]}));
  }
  std::vector<std::exception_ptr> errors(count);
  if (order == Order::kTogether) {
    for (size_t i = 0; i < count; ++i) threads_[i]->start(jobs[i]);
  }
  for (size_t i = 0; i < count; ++i) {
    if (order == Order::kInTurn) threads_[i]->start(jobs[i]);
    errors[i] = threads_[i]->finish();
    if (order == Order::kInTurn && errors[i]) break;
  }
  for (size_t i = 0; i < count; ++i) {
    if (errors[i]) throw ReplicaError(i, devices_[i], errors[i]);
  }
}

std::optional<Workers::Replica> Workers::replica_of_this_thread() { return own_replica; }

}  // namespace crosswire::detail
