// What is known of the kernels that are launched, and of where modules were loaded.
#pragma once

#include <memory>
#include <string>

#include "fixtures/cuda/api.h"
#include "harness/probes/launches/arguments.h"

namespace crosswire::probes {

struct Kernel {
  std::string symbol;
  std::string name;  // Demangled.
  std::vector<Parameter> parameters;
  bool has_context = false;  // It is a module's function, not a library's kernel.
};

// Null if the driver does not know it, or is too old to say.
std::shared_ptr<const Kernel> describe(cuda::Function handle);

// After an unload, a handle may come to mean another kernel.
void forget_kernels();

// For modules and their functions.
void set_home(const void* handle, int device);
std::optional<int> home_of(const void* handle);

}  // namespace crosswire::probes
