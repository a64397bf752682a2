// Which of forward's arguments are scattered: `collect` lists their tensors, and `part_of` puts
// one replica's parts in their place.
#pragma once

#include <optional>

#include "crosswire/tensors.h"

namespace crosswire::detail {

inline void collect(const at::Tensor& tensor, Tensors& all) { all.push_back(tensor); }
inline void collect(const std::optional<at::Tensor>& tensor, Tensors& all) {
  if (tensor) all.push_back(*tensor);
}
inline void collect(const Tensors& tensors, Tensors& all) {
  all.insert(all.end(), tensors.begin(), tensors.end());
}
template <class Other>
void collect(const Other&, Tensors&) {}
template <class... Items>
void collect(const std::tuple<Items...>& items, Tensors& all) {
  std::apply([&](const auto&... item) { (collect(item, all), ...); }, items);
}

using Cursor = Tensors::const_iterator;

inline at::Tensor part_of(const at::Tensor&, Cursor& next) { return *next++; }
inline std::optional<at::Tensor> part_of(const std::optional<at::Tensor>& tensor, Cursor& next) {
  return tensor ? std::optional(*next++) : std::nullopt;
}
inline Tensors part_of(const Tensors& tensors, Cursor& next) {
  const auto first = next;
  return {first, next += std::ssize(tensors)};
}
template <class Other>
const Other& part_of(const Other& shared, Cursor&) {
  return shared;  // NOLINT(bugprone-return-const-ref-from-parameter): the caller's argument.
}
template <class... Items>
auto part_of(const std::tuple<Items...>& items, Cursor& next) {
  // Braces evaluate from left to right.
  return std::apply(
      [&](const auto&... item) {
        return std::tuple<decltype(part_of(item, next))...>{part_of(item, next)...};
      },
      items);
}

}  // namespace crosswire::detail
