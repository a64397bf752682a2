#include "harness/env/provider.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fixtures/common/visible.h"
#include "fixtures/split/layout.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/provision/folders.h"

namespace crosswire {
namespace {

std::string count_of_gpus(const Machine& machine) {
  return machine.gpus.size() == 1 ? "there is one GPU"
                                  : fmt::format("there are {} GPUs", machine.gpus.size());
}

long needed_major(const std::optional<std::string>& torch_cuda) {
  return torch_cuda ? std::strtol(torch_cuda->c_str(), nullptr, 10) : 12;
}

// Empty if there is none.
std::string obstacle_to(const std::string& provider, int devices, const Machine& machine,
                        const std::optional<std::string>& torch_cuda) {
  if (provider == kEmulated) return {};
  if (machine.gpus.empty()) return machine.absence;
  if (torch_cuda && torch_cuda->empty()) return "this PyTorch is not a CUDA build";
  const long major = needed_major(torch_cuda);
  if (major > machine.cuda_major) {
    return fmt::format("the driver runs CUDA {}, and CUDA {} is needed", machine.cuda_major, major);
  }
  if (provider == kNative) {
    if (std::ssize(machine.gpus) >= devices) return {};
    return fmt::format("{}, and {} devices are needed", count_of_gpus(machine), devices);
  }
  if (machine.is_split) return "this GPU is split already";
  if (major != 12 && major != 13) return fmt::format("split needs CUDA 12 or 13, not {}", major);
  if (devices <= splitting::kMaxDevices) return {};
  return fmt::format("split gives at most {} devices, not {}", splitting::kMaxDevices, devices);
}

}  // namespace

bool Provider::has(Capability capability) const {
  if (capability == Capability::kNodes) return name == kEmulated;
  const bool needs_a_gpu = capability == Capability::kRealCuda ||
                           capability == Capability::kAsyncStreams ||
                           capability == Capability::kCudaExtensions;
  return name != kEmulated || !needs_a_gpu;
}

const Need* Provider::lacks(const Header& header) const {
  const auto found =
      std::ranges::find_if(header.needs, [&](const Need& need) { return !has(need.capability); });
  return found == header.needs.end() ? nullptr : &*found;
}

Provider choose_provider(const std::string& requested, int devices, const Machine& machine,
                         const std::optional<std::string>& torch_cuda) {
  Provider provider{requested, "it was asked for", machine.gpus};
  if (requested == "auto") {
    provider.reason = count_of_gpus(machine);
    for (const char* name : {kNative, kSplit, kEmulated}) {
      provider.name = name;
      const std::string obstacle = obstacle_to(name, devices, machine, torch_cuda);
      if (obstacle.empty()) break;
      provider.reason = obstacle;
    }
    // A GPU runner that has broken must not go on passing on the emulator.
    const bool is_cpu_build = torch_cuda && torch_cuda->empty();
    const bool is_too_old = !machine.gpus.empty() && needed_major(torch_cuda) > machine.cuda_major;
    if (machine.is_broken || (is_too_old && !is_cpu_build)) {
      throw Unusable(fmt::format(
          "this machine has a GPU that cannot be used: {}; repair that, or use --devices emulated",
          provider.reason));
    }
  } else if (const auto obstacle = obstacle_to(requested, devices, machine, torch_cuda);
             !obstacle.empty()) {
    throw Unusable(
        fmt::format("the {} provider is not available: {}; --devices emulated needs no GPU",
                    requested, obstacle));
  }
  if (provider.name != kNative) provider.gpus.resize(provider.has(Capability::kRealCuda) ? 1 : 0);
  if (provider.name == kNative && machine.is_split) {
    provider.reason += "; its GPUs are really one, which an outer crosswire has split";
  }
  return provider;
}

void lease_gpus(const std::vector<Gpu>& gpus, Variables& variables) {
  std::vector<std::string> uuids;
  std::ranges::transform(gpus, std::back_inserter(uuids), &Gpu::uuid);
  const auto own = variables.find(kVisibleDevices);
  const std::string chosen = by_uuid(uuids, own == variables.end() ? nullptr : own->second.c_str());
  variables[kVisibleDevices] = chosen;
  variables["CROSSWIRE_LEASE"] = by_uuid(uuids, nullptr);
}

void preload(const char* library, Variables& variables) {
  const fs::path folder = library_folder();
  // The loader would only warn, and go on without it.
  if (!fs::exists(folder / library) || contains(folder.string(), ":")) {
    throw Unusable(fmt::format("cannot preload {}: it is missing, or its path has a colon",
                               (folder / library).string()));
  }
  // A space separates too, but not in the search path.
  const bool has_space = contains(folder.string(), " ");
  if (has_space) prepend_to_list(variables["LD_LIBRARY_PATH"], folder);
  prepend_to_list(variables["LD_PRELOAD"], has_space ? library : folder / library);
}

}  // namespace crosswire
