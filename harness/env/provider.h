// Chooses where the devices come from.
#pragma once

#include <optional>
#include <string>

#include "harness/env/gpus.h"

namespace crosswire {

inline constexpr const char* kNative = "native";
inline constexpr const char* kSplit = "split";
inline constexpr const char* kEmulated = "emulated";

struct Provider {
  std::string name;
  std::string reason;
  std::vector<Gpu> gpus;  // The real ones that it may use.

  bool is_real() const { return name != kEmulated; }
};

// The first of native, split and emulated that can serve, for "auto". One that was asked for never
// falls back: that throws Unusable. `torch_cuda` is the build's CUDA version, which is empty for a
// CPU build, and nothing if the build is yet to be chosen.
Provider choose_provider(const std::string& requested, int devices, const Machine& machine,
                         const std::optional<std::string>& torch_cuda);

// CUDA_VISIBLE_DEVICES for these GPUs. `selection` narrows them by index, as that variable would.
std::string visible_devices(const std::vector<Gpu>& gpus,
                            const std::optional<std::string>& selection = {});

// Loads one of the harness's libraries into every process, above those that are there already.
void preload(const char* library, Variables& variables);

}  // namespace crosswire
