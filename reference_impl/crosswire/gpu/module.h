#pragma once

#include <memory>
#include <string>

#include "crosswire/device.h"

namespace crosswire::detail::gpu {

// Machine code that is loaded in one device's context, and is of no use in any other.
class LoadedModule {
 public:
  // Executables that have the same code on the same device share one.
  static std::shared_ptr<const LoadedModule> load(const std::string& code, Device device);

  LoadedModule(const std::string& code, Device device);
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule();

  void* function(const std::string& name) const;

 private:
  void* context_;
  void* module_ = nullptr;
};

}  // namespace crosswire::detail::gpu
