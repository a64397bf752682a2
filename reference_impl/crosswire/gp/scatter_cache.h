#pragma once

#include <mutex>

#include "crosswire/device.h"
#include "crosswire/key.h"
#include "crosswire/tensors.h"

namespace crosswire::detail {

// Spares the transfer of a tensor that has the values that it had at the last call.
// It compares values, against a copy of its own. An address or a version would miss a write
// through data(), and the comparison costs little beside a covariance matrix.
class ScatterCache {
 public:
  enum class Form : std::uint8_t { kRows, kWhole };

  explicit ScatterCache(Form form) : form_(form) {}

  // A part for each device, or for as many as the rows reach.
  Tensors get(const at::Tensor& tensor, const DeviceList& devices);

 private:
  Tensors send(const at::Tensor& tensor, const DeviceList& devices) const;

  Form form_;
  std::mutex mutex_;
  at::Tensor last_seen_;
  uint64_t changes_ = 0;
  Key key_;
  Tensors parts_;
};

}  // namespace crosswire::detail
