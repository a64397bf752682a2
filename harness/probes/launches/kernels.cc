#include "harness/probes/launches/kernels.h"

#include <mutex>
#include <unordered_map>

#include "fixtures/cuda/real.h"
#include "harness/probes/launches/report.h"

namespace crosswire::probes {
namespace {

namespace real = cuda::real;

struct Tables {
  std::mutex mutex;
  std::unordered_map<const void*, std::shared_ptr<const Kernel>> kernels;
  std::unordered_map<const void*, int> homes;
};

// Never freed, as kernels are launched while the process exits.
Tables& tables() {
  static auto* const instance = new Tables;
  return *instance;
}

const char* symbol_of(cuda::Function handle, bool has_context) {
  const char* symbol = nullptr;
  const auto& ask = has_context ? real::cuFuncGetName : real::cuKernelGetName;
  return ask(&symbol, handle) == cuda::kSuccess ? symbol : nullptr;
}

std::shared_ptr<const Kernel> ask_driver(cuda::Function handle) {
  Kernel kernel;
  kernel.has_context = symbol_of(handle, true) != nullptr;
  const char* symbol = symbol_of(handle, kernel.has_context);
  if (!symbol) return nullptr;
  kernel.symbol = symbol;
  kernel.name = demangled(symbol);
  const auto& ask = kernel.has_context ? real::cuFuncGetParamInfo : real::cuKernelGetParamInfo;
  for (Parameter next; ask(handle, kernel.parameters.size(), &next.offset, &next.size) == 0;) {
    kernel.parameters.push_back(next);
  }
  mark_pointers(kernel.name, kernel.parameters);
  return std::make_shared<const Kernel>(std::move(kernel));
}

}  // namespace

std::shared_ptr<const Kernel> describe(cuda::Function handle) {
  std::unique_lock lock(tables().mutex);
  std::shared_ptr<const Kernel> kernel = tables().kernels[handle];
  lock.unlock();
  // Not every unload is seen, and another kernel's sizes would be read out of bounds.
  const char* symbol = kernel ? symbol_of(handle, kernel->has_context) : nullptr;
  if (symbol && kernel->symbol == symbol) return kernel;
  kernel = ask_driver(handle);
  lock.lock();
  return tables().kernels[handle] = kernel;
}

void forget_kernels() {
  const std::scoped_lock lock(tables().mutex);
  tables().kernels.clear();
}

void set_home(const void* handle, int device) {
  const std::scoped_lock lock(tables().mutex);
  tables().homes[handle] = device;
}

std::optional<int> home_of(const void* handle) {
  const std::scoped_lock lock(tables().mutex);
  const auto found = tables().homes.find(handle);
  return found == tables().homes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace crosswire::probes
