#include "harness/probes/launches/check.h"

#include "fixtures/cuda/real.h"
#include "harness/probes/launches/kernels.h"
#include "harness/probes/launches/report.h"

namespace crosswire::probes {
namespace {

using namespace cuda;

int owner_of(uint64_t address) {
  unsigned type = 0;
  unsigned managed = 0;
  int device = kNoOwner;
  std::array attributes = {kPointerMemoryType, kPointerIsManaged, kPointerDevice};
  auto values = std::to_array<void*>({&type, &managed, &device});
  const Status status =
      real::cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address);
  if (status != kSuccess || type == 0 || device < 0) return kNoOwner;
  return type == kDeviceMemory && managed == 0 ? device : kEveryDevice;
}

int device_of_stream(Stream stream, int current) {
  Context context = nullptr;
  if (is_default(stream) || real::cuStreamGetCtx(stream, &context) != kSuccess) return current;
  return device_of(context);
}

// A launch may pass its arguments in one buffer, which `extra` names among pairs of tag and value.
std::vector<const void*> values_in_buffer(const Kernel& kernel, void** extra) {
  constexpr uintptr_t kBufferTag = 1;
  std::vector<const void*> values;
  for (; extra && *extra && values.empty(); extra += 2) {
    if (reinterpret_cast<uintptr_t>(*extra) != kBufferTag) continue;
    for (const Parameter& parameter : kernel.parameters) {
      values.push_back(static_cast<const char*>(extra[1]) + parameter.offset);
    }
  }
  return values;
}

std::optional<Crossing> foreign_module(const Kernel& kernel, Function handle, int current) {
  const auto home = kernel.has_context ? home_of(handle) : std::nullopt;
  if (!home || *home == current) return std::nullopt;
  return Crossing{"module", current, *home};
}

std::optional<Crossing> foreign_memory(const Kernel& kernel, int device, void** values,
                                       void** extra) {
  const auto unpacked = values ? std::vector<const void*>() : values_in_buffer(kernel, extra);
  if (!values && unpacked.empty()) return std::nullopt;
  const auto found =
      find_foreign_argument(kernel.parameters, values ? values : unpacked.data(), device, owner_of);
  if (!found) return std::nullopt;
  return Crossing{"memory", device, found->owner, found->parameter};
}

}  // namespace

int current_device() {
  int device = -1;
  return real::cuCtxGetDevice(&device) == kSuccess ? device : -1;
}

int device_of(Context context) {
  Context current = nullptr;
  if (real::cuCtxGetCurrent(&current) == kSuccess && current == context) return current_device();
  const InContext scope(context);
  return current_device();
}

Status check_launch(Status status, Function handle, Stream stream, void** values,
                    void** extra) noexcept {
  // Any other error is about the launch's shape, or is left over from an earlier kernel.
  const bool refused = status == kInvalidHandle || status == kInvalidContext;
  if (status != kSuccess && !refused) return status;
  const int current = current_device();
  const int device = device_of_stream(stream, current);
  if (device < 0 || (refused && current < 0)) return status;
  if (!refused) report_use(device);
  const auto kernel = handle ? describe(handle) : nullptr;
  if (!kernel) return status;
  auto crossing = refused ? foreign_module(*kernel, handle, current) : std::nullopt;
  // CUDA documents this as an error, though recent drivers may run the kernel where its stream is.
  if (!crossing && current >= 0 && device != current) crossing = {"stream", current, device};
  if (!crossing && !refused) crossing = foreign_memory(*kernel, device, values, extra);
  if (crossing) report_crossing(kernel->name, *crossing, refused);
  return status;
}

}  // namespace crosswire::probes
