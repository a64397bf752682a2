#include "crosswire/gpu/cuda.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <dlfcn.h>

#include <filesystem>

#include "crosswire/seams.h"

namespace crosswire::detail::gpu {
namespace {

struct Libraries {
  void* stream_accessor = nullptr;  // c10::cuda::CUDAStream::stream()
  void* nvrtc_and_driver = nullptr;
};

const Libraries& libraries() {
  static const Libraries instance = [] {
    Libraries found;
    void* c10_cuda = dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!c10_cuda || !at::detail::getCUDAHooks().hasCUDART()) return found;
    found.stream_accessor = dlsym(c10_cuda, "_ZNK3c104cuda10CUDAStream6streamEv");
    Dl_info place = {};
    if (!found.stream_accessor || dladdr(found.stream_accessor, &place) == 0) return found;
    // LibTorch has this library only to link those two.
    const auto path = std::filesystem::path(place.dli_fname).replace_filename("libcaffe2_nvrtc.so");
    found.nvrtc_and_driver = dlopen(path.c_str(), RTLD_LAZY);
    return found;
  }();
  return instance;
}

int handle_of(Device device) {
  static const Function<unsigned> initialise("cuInit");
  static const Function<int*, int> get("cuDeviceGet");
  int handle = 0;
  initialise(0);
  get(&handle, device.index());
  return handle;
}

}  // namespace

bool is_available() { return driver() || libraries().nvrtc_and_driver; }

void* find_function(const char* name) {
  void* address = driver()         ? driver()(name)
                  : is_available() ? dlsym(libraries().nvrtc_and_driver, name)
                                   : nullptr;
  TORCH_CHECK(address, "crosswire: expected CUDA 12 or newer to have ", name, ", found none");
  return address;
}

void check_driver(int status, const char* name) {
  if (status == 0) return;
  const char* text = nullptr;
  Function<int, const char**>("cuGetErrorString").attempt(status, &text);
  TORCH_CHECK(false, "crosswire: ", name, " failed: ", text ? text : "unknown error");
}

std::string architecture_of(Device device) {
  static const Function<int*, int, int> attribute("cuDeviceGetAttribute");
  constexpr int kMajor = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
  constexpr int kMinor = 76;
  int major = 0;
  int minor = 0;
  attribute(&major, kMajor, handle_of(device));
  attribute(&minor, kMinor, handle_of(device));
  return "sm_" + std::to_string(major) + std::to_string(minor);
}

void* context_of(Device device) {
  static const Function<void**, int> retain("cuDevicePrimaryCtxRetain");
  void* context = nullptr;
  retain(&context, handle_of(device));  // For good, as PyTorch's is.
  return context;
}

ContextGuard::ContextGuard(void* context) {
  static const Function<void**> get_current("cuCtxGetCurrent");
  static const Function<void*> push("cuCtxPushCurrent_v2");
  // If this fails, so will the calls in its scope, with better errors.
  void* current = nullptr;
  get_current.attempt(&current);
  pushed_ = current != context && push.attempt(context) == 0;
}

ContextGuard::~ContextGuard() {
  static const Function<void**> pop("cuCtxPopCurrent_v2");
  void* popped = nullptr;
  if (pushed_) pop.attempt(&popped);
}

void* native_handle(c10::Stream stream) {
  // A CUDAStream is a Stream and nothing more, and its header needs the CUDA Toolkit's.
  void* accessor = driver() ? driver()("streamHandle") : libraries().stream_accessor;
  return reinterpret_cast<void* (*)(const c10::Stream*)>(accessor)(&stream);
}

}  // namespace crosswire::detail::gpu
