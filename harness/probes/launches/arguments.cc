#include "harness/probes/launches/arguments.h"

#include <cstring>

namespace crosswire::probes {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// From the right, since the function's own name may hold any bracket.
std::vector<std::string_view> parameter_types(std::string_view name) {
  std::vector<std::string_view> types;
  int depth = 0;
  size_t end = name.size() - 1;
  for (size_t at = name.size(); at-- > 0;) {
    if (has(")>]}", name.substr(at, 1))) ++depth;
    if (has("(<[{", name.substr(at, 1))) --depth;
    if (depth == 0 || (depth == 1 && name[at] == ',')) {
      const size_t begin = at + (depth == 0 ? 1 : 2);
      types.insert(types.begin(), name.substr(begin, end - begin));
      end = at;
    }
    if (depth == 0) break;
  }
  return types;
}

size_t pointers_in(std::string_view type, size_t size) {
  for (const std::string_view qualifier : {" restrict", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  const std::string_view outer = type.substr(0, type.find('<'));
  if (type.ends_with('*') || outer.ends_with("PackedTensorAccessor")) return 1;
  const bool is_array = outer == "std::array" || outer == "at::detail::Array";
  return is_array && type.substr(0, type.rfind(',')).ends_with('*') ? size / kWord : 0;
}

uint64_t word_at(const void* value, size_t position) {
  uint64_t word = 0;
  std::memcpy(&word, static_cast<const char*>(value) + position * kWord, kWord);
  return word;
}

// Loops pass a pointer just past an array or just before it, which may be in a neighbour's memory.
bool borders_on(int device, uint64_t address, OwnerOf owner_of) {
  constexpr uint64_t kReach = 256;
  return owner_of(address - 1) == device || owner_of(address + kReach) == device;
}

}  // namespace

void mark_pointers(std::string_view name, std::vector<Parameter>& parameters) {
  if (!name.ends_with(')')) {
    for (Parameter& parameter : parameters) parameter.pointers = parameter.size == kWord ? 1 : 0;
    return;
  }
  const auto types = parameter_types(name);
  for (size_t i = 0; i < parameters.size() && types.size() == parameters.size(); ++i) {
    parameters[i].pointers =
        parameters[i].size < kWord ? 0 : pointers_in(types[i], parameters[i].size);
  }
}

std::optional<ForeignArgument> find_foreign_argument(std::span<const Parameter> parameters,
                                                     const void* const* values, int device,
                                                     OwnerOf owner_of) {
  const auto owner_of_word = [&](uint64_t word) {
    return word >> 32U == 0 || word >> 57U != 0 ? kNoOwner : owner_of(word);
  };
  const auto is_own = [&](int owner) { return owner == device || owner == kEveryDevice; };
  std::optional<ForeignArgument> suspect;
  bool has_own = false;
  for (size_t i = 0; i < parameters.size(); ++i) {
    for (size_t w = 0; w < parameters[i].pointers; ++w) {
      const uint64_t word = word_at(values[i], w);
      const int owner = owner_of_word(word);
      has_own = has_own || is_own(owner);
      if (owner == kNoOwner || is_own(owner)) continue;
      if (!borders_on(device, word, owner_of)) return ForeignArgument{i, owner};
      if (!suspect) suspect = {i, owner};
    }
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    for (size_t w = parameters[i].pointers; !has_own && w < parameters[i].size / kWord; ++w) {
      const int owner = owner_of_word(word_at(values[i], w));
      has_own = is_own(owner);
      if (owner != kNoOwner && !suspect) suspect = {i, owner};
    }
  }
  return has_own ? std::nullopt : suspect;
}

}  // namespace crosswire::probes
