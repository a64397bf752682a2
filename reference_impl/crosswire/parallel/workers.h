#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "crosswire/device.h"

namespace crosswire::detail {

// A thread for each device, which lives as long as this does. One caller at a time.
class Workers {
 public:
  enum class Order : std::uint8_t { kTogether, kInTurn };

  explicit Workers(DeviceList devices);
  ~Workers();

  // Calls task(i) for each i below `count`, on the thread of device i, with that device current and
  // with the caller's modes and stream. Once none is running, throws the first one's ReplicaError.
  void run(size_t count, const std::function<void(size_t)>& task, Order order = Order::kTogether);

  struct Replica {
    size_t number;
    c10::Device device;
  };
  // Nothing, except in a worker's thread.
  static std::optional<Replica> replica_of_this_thread();

 private:
  class Thread;

  void abandon_if_forked();

  DeviceList devices_;
  std::vector<std::unique_ptr<Thread>> threads_;
  pid_t process_;
};

}  // namespace crosswire::detail
