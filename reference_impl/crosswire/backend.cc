#include "crosswire/backend.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <dlfcn.h>

namespace crosswire {

std::string Backend::architecture(Device device) const {
  // Emulated devices are all alike, and asking the runtime about them would wake a real GPU.
  if (device.get().is_cuda() && !at::detail::getCUDAHooks().hasCUDART()) return "host";

  // From the runtime that LibTorch has loaded, so that building needs no CUDA Toolkit.
  constexpr int kMajor = 75;  // cudaDevAttrComputeCapabilityMajor
  constexpr int kMinor = 76;
  const auto query =
      reinterpret_cast<int (*)(int*, int, int)>(dlsym(RTLD_DEFAULT, "cudaDeviceGetAttribute"));
  int major = 0;
  int minor = 0;
  if (device.get().is_cuda() && query && query(&major, kMajor, device.index()) == 0 &&
      query(&minor, kMinor, device.index()) == 0) {
    return c10::str("sm_", major, minor);
  }
  return "that of " + device.str();  // Unknown, so it shares with no other.
}

}  // namespace crosswire
