// Finds another device's memory among the arguments of a launch.
//
// A structure's padding and unused slots hold whatever was on the stack, which is often a pointer
// from an earlier launch on another device. So a word is believed only if the parameter's type says
// that it is a pointer, or if the launch has no memory of its own to work on.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace crosswire::probes {

struct Parameter {
  size_t offset = 0;
  size_t size = 0;
  size_t pointers = 0;  // How many of its words, from the first, are known to be.
};

// Sets `pointers`. `name` is demangled, or has no types, as with Triton's kernels.
void mark_pointers(std::string_view name, std::vector<Parameter>& parameters);

// A device's ordinal, or one of these.
using OwnerOf = int (*)(uint64_t address);
inline constexpr int kNoOwner = -1;
inline constexpr int kEveryDevice = -2;  // Managed or pinned memory.

struct ForeignArgument {
  size_t parameter;
  int owner;
};

// `values` has the address of each parameter's value.
std::optional<ForeignArgument> find_foreign_argument(std::span<const Parameter> parameters,
                                                     const void* const* values, int device,
                                                     OwnerOf owner_of);

}  // namespace crosswire::probes
