// The CUDA driver, and the NVRTC that LibTorch comes with. Both are found at run time, so that one
// build needs no CUDA Toolkit and runs on any provider.
#pragma once

#include <c10/core/Stream.h>
#include <c10/util/Exception.h>

#include <string>

#include "crosswire/device.h"

namespace crosswire::detail::gpu {

// False unless LibTorch's CUDA half is loaded and has both.
bool is_available();

// Throws c10::Error if there is none.
void* find_function(const char* name);
void check_driver(int status, const char* name);

// One of the driver's or NVRTC's, which all return a status. Handles are void*.
template <class... Parameters>
class Function {
 public:
  explicit Function(const char* name)
      : name_(name), address_(reinterpret_cast<int (*)(Parameters...)>(find_function(name))) {}

  int attempt(Parameters... arguments) const { return address_(arguments...); }
  // For the driver's. Throws c10::Error.
  void operator()(Parameters... arguments) const { check_driver(attempt(arguments...), name_); }

 private:
  const char* name_;
  int (*address_)(Parameters...);
};

// Such as "sm_90".
std::string architecture_of(Device device);

// The device's primary context, which is the one that PyTorch uses.
void* context_of(Device device);

// Makes a context current for a scope. A DeviceGuard would not do: on a new thread, it takes
// device 0 to be current already, and leaves the thread with no context at all.
class ContextGuard {
 public:
  explicit ContextGuard(void* context);
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;
  ~ContextGuard();

 private:
  bool pushed_;
};

void* native_handle(c10::Stream stream);

}  // namespace crosswire::detail::gpu
