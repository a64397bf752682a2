// The launch probe is preloaded, above the split provider or the real driver, and cannot tell
// which. It watches the driver, which every launch reaches, whatever runtime or compiler it comes
// from.
#include "fixtures/cuda/interpose.h"
#include "harness/probes/launches/check.h"
#include "harness/probes/launches/kernels.h"
#include "harness/probes/launches/report.h"

namespace crosswire::cuda {
namespace {

using namespace probes;

template <class Handle>
Status loaded_here(Status status, Handle* handle) {
  if (status == kSuccess) set_home(*handle, current_device());
  return status;
}

Status allocated_on(Status status, int device) {
  if (status == kSuccess) report_use(device);
  return status;
}

bool is_enabled(Status status) { return status == kSuccess || status == kPeerAccessAlreadyEnabled; }

}  // namespace

bool is_kept_from_nvidia(std::string_view) { return false; }
void* replace_nvml(std::string_view, void* original) { return original; }

#define SHAPE \
  unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz, unsigned shared
#define LAUNCHES(suffix)                                                                           \
  Status cuLaunchKernel##suffix(Function kernel, SHAPE, Stream stream, void** values,              \
                                void** extra) {                                                    \
    return check_launch(                                                                           \
        real::cuLaunchKernel##suffix(kernel, x, y, z, bx, by, bz, shared, stream, values, extra),  \
        kernel, stream, values, extra);                                                            \
  }                                                                                                \
  Status cuLaunchKernelEx##suffix(const LaunchConfig* config, Function kernel, void** values,      \
                                  void** extra) {                                                  \
    const Status status = real::cuLaunchKernelEx##suffix(config, kernel, values, extra);           \
    return config ? check_launch(status, kernel, config->stream, values, extra) : status;          \
  }                                                                                                \
  Status cuLaunchCooperativeKernel##suffix(Function kernel, SHAPE, Stream stream, void** values) { \
    const Status status = real::cuLaunchCooperativeKernel##suffix(kernel, x, y, z, bx, by, bz,     \
                                                                  shared, stream, values);         \
    return check_launch(status, kernel, stream, values, nullptr);                                  \
  }
LAUNCHES()
LAUNCHES(_ptsz)

Status cuModuleLoad(Module* module, const char* path) {
  return loaded_here(real::cuModuleLoad(module, path), module);
}

Status cuModuleLoadData(Module* module, const void* image) {
  return loaded_here(real::cuModuleLoadData(module, image), module);
}

Status cuModuleLoadDataEx(Module* module, const void* image, unsigned count, int* options,
                          void** values) {
  return loaded_here(real::cuModuleLoadDataEx(module, image, count, options, values), module);
}

Status cuModuleLoadFatBinary(Module* module, const void* image) {
  return loaded_here(real::cuModuleLoadFatBinary(module, image), module);
}

Status cuModuleGetFunction(Function* function, Module module, const char* name) {
  const Status status = real::cuModuleGetFunction(function, module, name);
  if (status == kSuccess) set_home(*function, home_of(module).value_or(current_device()));
  return status;
}

Status cuKernelGetFunction(Function* function, Function kernel) {
  return loaded_here(real::cuKernelGetFunction(function, kernel), function);
}

Status cuModuleUnload(Module module) {
  forget_kernels();
  return real::cuModuleUnload(module);
}

Status cuLibraryUnload(void* library) {
  forget_kernels();
  return real::cuLibraryUnload(library);
}

Status cuDevicePrimaryCtxRetain(Context* context, int device) {
  const Status status = real::cuDevicePrimaryCtxRetain(context, device);
  if (status == kSuccess) report_context(device);
  return status;
}

Status cuMemAlloc_v2(Address* address, size_t bytes) {
  return allocated_on(real::cuMemAlloc_v2(address, bytes), current_device());
}

Status cuMemAllocAsync(Address* address, size_t bytes, Stream stream) {
  return allocated_on(real::cuMemAllocAsync(address, bytes, stream), current_device());
}

Status cuMemCreate(MemoryHandle* handle, size_t bytes, const AllocationProperties* properties,
                   uint64_t flags) {
  const bool on_a_device = properties && properties->location.type == kLocationDevice;
  return allocated_on(real::cuMemCreate(handle, bytes, properties, flags),
                      on_a_device ? properties->location.id : -1);
}

Status cuCtxEnablePeerAccess(Context peer, unsigned flags) {
  const Status status = real::cuCtxEnablePeerAccess(peer, flags);
  if (is_enabled(status)) {
    report_peer_access(current_device(), device_of(peer), __builtin_return_address(0));
  }
  return status;
}

// Here too, since what matters is who called the runtime.
Status cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  const Status status = real::cudaDeviceEnablePeerAccess(peer, flags);
  if (is_enabled(status)) {
    report_peer_access(std::max(current_device(), 0), peer, __builtin_return_address(0));
  }
  return status;
}

}  // namespace crosswire::cuda
