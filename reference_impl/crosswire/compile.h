// Traces a function's operators, and replays them while its guards hold.
//
//   auto f = crosswire::compile([](const at::Tensor& x) { return x / 3; });
//   f(on_device_0);  // Traced and compiled.
//   f(on_device_1);  // The guard device-index fails. Traced again, and bound to the same code.
//
// A replay runs none of the function's own C++. So it must depend only on its tensors, those that
// it captures included, and must read a captured tensor's data through operators alone.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <source_location>
#include <string>

#include "crosswire/guard.h"
#include "crosswire/key.h"
#include "crosswire/tensors.h"

namespace crosswire {

class Backend;
class CompileCache;

struct CompileOptions {
  std::string name = "function";
  // When no trace fits a call, this gets every guard that failed.
  std::function<void(const GuardFailure&)> on_guard_failure = {};
  // Gets the reason whenever a kind of call must run eagerly. By default that is a warning.
  std::function<void(const std::string&)> on_fallback = {};
  std::shared_ptr<CompileCache> cache = {};     // CompileCache::global() by default.
  std::shared_ptr<const Backend> backend = {};  // gpu_backend(), or else interpreter().
  // Calls that would need more run eagerly.
  size_t max_traces = 64;
};

struct CompileStats {
  size_t traces = 0;
  size_t compiles = 0;
  size_t disk_hits = 0;
  size_t bindings = 0;
  std::vector<std::string> fallbacks;
};

// Copies share their traces. Many threads may call it at once.
class CompiledFunction {
 public:
  using Function = std::function<Tensors(const Tensors&)>;

  explicit CompiledFunction(Function function, CompileOptions options = {},
                            std::source_location location = std::source_location::current());

  Tensors call(at::TensorList inputs) const;

  // Whether such a call would be a replay now. It checks the guards, and allocates nothing.
  bool is_compiled_for(at::TensorList inputs) const;

  struct Keys {
    Key artifact;
    Key executable;
  };
  // Throws c10::Error unless is_compiled_for(inputs).
  Keys keys_for(at::TensorList inputs) const;

  CompileStats stats() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

// A CompiledFunction that is called as its function was.
template <class Result, class... Arguments>
class Compiled : public CompiledFunction {
 public:
  Compiled(std::function<Result(Arguments...)> function, CompileOptions options,
           std::source_location location)
      : CompiledFunction(
            [function = std::move(function)](const Tensors& inputs) {
              if constexpr (kTakesList) {
                return detail::pack(function(inputs));
              } else {
                TORCH_CHECK_VALUE(inputs.size() == sizeof...(Arguments),
                                  "crosswire::compile: expected ", sizeof...(Arguments),
                                  " tensors, got ", inputs.size());
                auto own = detail::unpack<std::array<at::Tensor, sizeof...(Arguments)>>(inputs);
                return detail::pack(std::apply(function, own));
              }
            },
            std::move(options), location) {}

  std::decay_t<Result> operator()(const std::decay_t<Arguments>&... arguments) const {
    if constexpr (kTakesList) {
      return detail::unpack<std::decay_t<Result>>(call(arguments...));
    } else {
      const std::array<at::Tensor, sizeof...(Arguments)> inputs = {arguments...};
      return detail::unpack<std::decay_t<Result>>(call(inputs));
    }
  }

 private:
  static constexpr bool kTakesList =
      sizeof...(Arguments) == 1 && (std::is_same_v<std::decay_t<Arguments>, Tensors> && ...);
  static_assert(kTakesList || (std::is_same_v<std::decay_t<Arguments>, at::Tensor> && ...),
                "a compiled function takes tensors, or one vector of them; capture anything else");
};

// `function` takes tensors or one vector of them, and returns a tensor, a vector or a tuple.
template <class Function>
auto compile(Function function, CompileOptions options = {},
             std::source_location location = std::source_location::current()) {
  return Compiled(std::function(std::move(function)), std::move(options), location);
}

}  // namespace crosswire
