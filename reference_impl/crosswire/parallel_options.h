#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "crosswire/device.h"

namespace torch::nn {
class Module;
}

namespace crosswire {

// Returns a new module that is built as the original was. Its values and device do not matter.
using ReplicaFactory = std::function<std::shared_ptr<torch::nn::Module>()>;

struct ParallelOptions {
  // All of them by default. The module must be on the first.
  std::optional<DeviceList> devices = {};
  // The first of `devices` by default. It need not be one of them.
  std::optional<Device> output_device = {};
  // Needed for a module that is not torch::nn::Cloneable.
  ReplicaFactory make_replica = {};
  // Replays each replica's training step as CUDA graphs. The module is traced, so it must suit
  // `compile`, and it keeps a step's memory between steps.
  bool capture = false;
  // Gradients leave their device during the backward pass, whenever this many bytes are ready.
  size_t gradient_bucket_bytes = size_t{25} << 20U;
};

}  // namespace crosswire
