// Chooses where the devices come from.
#pragma once

#include <optional>
#include <string>

#include "harness/catalog/case.h"
#include "harness/env/gpus.h"

namespace crosswire {

inline constexpr const char* kNative = "native";
inline constexpr const char* kSplit = "split";
inline constexpr const char* kEmulated = "emulated";

struct Provider {
  std::string name;
  std::string reason;
  std::vector<Gpu> gpus;  // The real ones that it may use.

  bool has(Capability capability) const;
  // The first of a case's needs that it cannot meet, or null.
  const Need* lacks(const Header& header) const;
};

// The first of native, split and emulated that can serve, for "auto". One that was asked for never
// falls back, and neither does a machine whose GPUs are unusable: those throw Unusable.
// `torch_cuda` is the build's CUDA version, which is empty for a
// CPU build, and nothing if the build is yet to be chosen.
Provider choose_provider(const std::string& requested, int devices, const Machine& machine,
                         const std::optional<std::string>& torch_cuda);

// Keeps a program and all its children to these GPUs. Where `variables` has a CUDA_VISIBLE_DEVICES,
// that chooses among them.
void lease_gpus(const std::vector<Gpu>& gpus, Variables& variables);

// Loads one of the harness's libraries into every process, above those that are there already.
void preload(const char* library, Variables& variables);

}  // namespace crosswire
