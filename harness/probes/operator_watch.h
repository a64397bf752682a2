// Watches every operator call through RecordFunction. A dispatch mode would not do: DataParallel's
// and autograd's threads do not inherit one, and Dynamo behaves differently under it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/probes/site.h"

namespace crosswire::probes {

struct TensorArgument {
  std::string name;
  std::string device;
  int64_t dim;
  std::string made_at;
};

struct OperatorSink {
  // An operator failed with tensors on several devices.
  void (*failed)(const std::string& op, const std::vector<TensorArgument>& arguments);
  // The user's line that this thread is at, or nothing.
  Site (*call_site)();
  // This process made its first tensor on a device. False asks to be told of the next one too.
  bool (*first_tensor)(int device);
};

// Once for a process. The sink is called in any thread.
void watch_operators(OperatorSink sink);

}  // namespace crosswire::probes
