// The forms in which functions and modules may take and return tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <tuple>
#include <type_traits>
#include <vector>

namespace crosswire {

using Tensors = std::vector<at::Tensor>;

namespace detail {

inline Tensors pack(at::Tensor tensor) { return {std::move(tensor)}; }
inline Tensors pack(Tensors tensors) { return tensors; }

template <class... Items>
Tensors pack(const std::tuple<Items...>& tensors) {
  return std::apply([](const auto&... items) { return Tensors{items...}; }, tensors);
}

// The inverse of pack.
template <class Form>
Form unpack(Tensors tensors) {
  if constexpr (std::is_same_v<Form, Tensors>) {
    return tensors;
  } else if constexpr (std::is_same_v<Form, at::Tensor>) {
    return std::move(tensors.at(0));
  } else {
    Form tuple;
    size_t next = 0;
    std::apply([&](auto&... items) { ((items = std::move(tensors.at(next++))), ...); }, tuple);
    return tuple;
  }
}

}  // namespace detail
}  // namespace crosswire
