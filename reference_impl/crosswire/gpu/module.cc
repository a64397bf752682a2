#include "crosswire/gpu/module.h"

#include <mutex>

#include "crosswire/compiler/look_up.h"
#include "crosswire/gpu/cuda.h"

namespace crosswire::detail::gpu {

std::shared_ptr<const LoadedModule> LoadedModule::load(const std::string& code, Device device) {
  static std::mutex mutex;
  static auto* const loaded = new std::map<std::string, std::weak_ptr<const LoadedModule>>;
  Key circumstances;
  circumstances.add("code", Key().add("bytes", code).digest()).add("the device", device.str());
  const std::scoped_lock lock(mutex);
  return detail::look_up(*loaded, kModuleCache, circumstances, [&](const Key&) {
    return std::make_shared<const LoadedModule>(code, device);
  });
}

LoadedModule::LoadedModule(const std::string& code, Device device) : context_(context_of(device)) {
  const ContextGuard current(context_);
  Function<void**, const void*>("cuModuleLoadData")(&module_, code.data());
}

// Errors are ignored, as the driver may have shut down first.
LoadedModule::~LoadedModule() {
  const ContextGuard current(context_);
  Function<>("cuCtxSynchronize").attempt();  // Its kernels may still be running.
  Function<void*>("cuModuleUnload").attempt(module_);
}

void* LoadedModule::function(const std::string& name) const {
  const ContextGuard current(context_);
  void* found = nullptr;
  Function<void**, void*, const char*>("cuModuleGetFunction")(&found, module_, name.c_str());
  return found;
}

}  // namespace crosswire::detail::gpu
