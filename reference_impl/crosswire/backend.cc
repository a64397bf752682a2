#include "crosswire/backend.h"

#include <ATen/detail/CUDAHooksInterface.h>

#include "crosswire/gpu/cuda.h"

namespace crosswire {

std::string Backend::architecture(Device device) const {
  // Emulated devices are all alike, and asking the driver about them would wake a real GPU.
  if (device.get().is_cuda() && !at::detail::getCUDAHooks().hasCUDART()) return "host";
  if (device.get().is_cuda() && detail::gpu::is_available())
    return detail::gpu::architecture_of(device);
  return "that of " + device.str();  // Unknown, so it shares with no other.
}

}  // namespace crosswire
