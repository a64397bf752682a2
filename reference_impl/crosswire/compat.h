// The differences between PyTorch releases. The library has its own such header, as it stands
// alone.
#pragma once

#include <ATen/Context.h>
#include <ATen/autocast_mode.h>
#include <torch/csrc/autograd/function.h>
#include <torch/version.h>

#include <memory>
#include <vector>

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

// The process's settings that choose among CUDA's kernels.
template <class Context = at::Context>
std::vector<int64_t> kernel_settings() {
  const Context& all = at::globalContext();
  std::vector<int64_t> settings;
  const auto add = [&](auto... values) { (settings.push_back(static_cast<int64_t>(values)), ...); };
  add(all.userEnabledCuDNN(), all.benchmarkCuDNN(), all.deterministicCuDNN(),
      all.deterministicAlgorithms(), all.userEnabledFlashSDP(), all.userEnabledMemEfficientSDP(),
      all.userEnabledMathSDP(), all.userEnabledCuDNNSDP(), all.allowFP16ReductionCuBLAS(),
      all.allowBF16ReductionCuBLAS());
  if constexpr (requires { all.allowFP16AccumulationCuBLAS(); }) {
    add(all.allowFP16AccumulationCuBLAS());
  }
  // From 2.9 the old getters throw once a program has used the new setters.
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 10
  for (const auto op : {at::Float32Op::MATMUL, at::Float32Op::CONV, at::Float32Op::RNN}) {
    add(all.float32Precision(at::Float32Backend::CUDA, op));
  }
#elif TORCH_VERSION_MINOR == 9
  for (const char* op : {"matmul", "conv", "rnn"}) add(all.float32Precision("cuda", op) == "tf32");
#else
  add(all.allowTF32CuBLAS(), all.allowTF32CuDNN());
#endif
  return settings;
}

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
