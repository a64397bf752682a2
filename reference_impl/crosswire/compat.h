// The differences between PyTorch releases. The library has its own such header, as it stands
// alone.
#pragma once

#include <ATen/autocast_mode.h>
#include <torch/csrc/autograd/function.h>
#include <torch/version.h>

#include <memory>

namespace crosswire::compat {

#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 4
inline bool autocast_is_on(c10::DeviceType type) {
  return type == c10::kCPU ? at::autocast::is_cpu_enabled() : at::autocast::is_enabled();
}
inline void switch_autocast(c10::DeviceType type, bool on) {
  type == c10::kCPU ? at::autocast::set_cpu_enabled(on) : at::autocast::set_enabled(on);
}
inline c10::ScalarType autocast_dtype(c10::DeviceType type) {
  return type == c10::kCPU ? at::autocast::get_autocast_cpu_dtype()
                           : at::autocast::get_autocast_gpu_dtype();
}
inline void set_autocast_dtype(c10::DeviceType type, c10::ScalarType dtype) {
  type == c10::kCPU ? at::autocast::set_autocast_cpu_dtype(dtype)
                    : at::autocast::set_autocast_gpu_dtype(dtype);
}
#else
inline bool autocast_is_on(c10::DeviceType type) { return at::autocast::is_autocast_enabled(type); }
inline void switch_autocast(c10::DeviceType type, bool on) {
  at::autocast::set_autocast_enabled(type, on);
}
inline c10::ScalarType autocast_dtype(c10::DeviceType type) {
  return at::autocast::get_autocast_dtype(type);
}
using at::autocast::set_autocast_dtype;
#endif

// A shared_ptr in early releases, and an intrusive_ptr in later ones.
using NodePointer = decltype(torch::autograd::Edge::function);

template <class Node, class... Arguments>
NodePointer make_node(Arguments&&... arguments) {
  if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, Node>) {
    return c10::make_intrusive<Node>(std::forward<Arguments>(arguments)...);
  } else {
    return std::make_shared<Node>(std::forward<Arguments>(arguments)...);
  }
}

}  // namespace crosswire::compat
