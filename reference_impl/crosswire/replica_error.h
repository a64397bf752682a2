#pragma once

#include <exception>
#include <optional>
#include <stdexcept>

#include "crosswire/device.h"

namespace crosswire {

// What a replica threw. If several did, it is the first of them in the list of devices.
class ReplicaError : public std::runtime_error {
 public:
  ReplicaError(size_t replica, Device device, std::exception_ptr cause);

  size_t replica() const { return replica_; }
  Device device() const { return device_; }
  const std::exception_ptr& cause() const { return cause_; }

 private:
  size_t replica_;
  Device device_;
  std::exception_ptr cause_;
};

}  // namespace crosswire
