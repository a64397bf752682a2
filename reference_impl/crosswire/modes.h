#pragma once

#include <c10/core/InferenceMode.h>
#include <c10/core/ScalarType.h>

#include <optional>
#include <string>

namespace crosswire {

// The state of a thread that changes what an operator returns. A new thread inherits none of it.
struct Modes {
  bool grad = true;
  bool inference = false;
  // Undefined when autocast is off.
  c10::ScalarType autocast = c10::ScalarType::Undefined;
  c10::ScalarType cpu_autocast = c10::ScalarType::Undefined;

  static Modes current();
  static c10::ScalarType current_autocast(c10::DeviceType type);

  std::string str() const;
  bool operator==(const Modes&) const = default;
};

class ModesGuard {
 public:
  explicit ModesGuard(const Modes& modes);
  ModesGuard(const ModesGuard&) = delete;
  ModesGuard& operator=(const ModesGuard&) = delete;
  ~ModesGuard();

 private:
  bool grad_before_;
  c10::ScalarType dtype_before_;
  c10::ScalarType cpu_dtype_before_;
  c10::impl::LocalDispatchKeySet keys_before_;
  std::optional<c10::InferenceMode> inference_;
};

}  // namespace crosswire
