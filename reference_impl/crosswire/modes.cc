#include "crosswire/modes.h"

#include <c10/core/GradMode.h>

#include "crosswire/compat.h"
#include "crosswire/device.h"

namespace crosswire {
namespace {

void set_autocast(c10::DeviceType type, c10::ScalarType dtype) {
  const bool on = dtype != c10::ScalarType::Undefined;
  compat::switch_autocast(type, on);
  if (on) compat::set_autocast_dtype(type, dtype);
}

}  // namespace

Modes Modes::current() {
  return {c10::GradMode::is_enabled(), c10::InferenceMode::is_enabled(),
          current_autocast(accelerator_type()), current_autocast(c10::kCPU)};
}

c10::ScalarType Modes::current_autocast(c10::DeviceType type) {
  return compat::autocast_is_on(type) ? compat::autocast_dtype(type) : c10::ScalarType::Undefined;
}

std::string Modes::str() const {
  const auto name = [](c10::ScalarType dtype) {
    return dtype == c10::ScalarType::Undefined ? "off" : c10::toString(dtype);
  };
  return c10::str("grad=", grad, " inference=", inference, " autocast=", name(autocast), '/',
                  name(cpu_autocast));
}

ModesGuard::ModesGuard(const Modes& modes)
    : grad_before_(c10::GradMode::is_enabled()),
      dtype_before_(compat::autocast_dtype(accelerator_type())),
      cpu_dtype_before_(compat::autocast_dtype(c10::kCPU)),
      keys_before_(c10::impl::tls_local_dispatch_key_set()) {
  if (modes.inference != c10::InferenceMode::is_enabled()) inference_.emplace(modes.inference);
  c10::GradMode::set_enabled(modes.grad);
  set_autocast(accelerator_type(), modes.autocast);
  set_autocast(c10::kCPU, modes.cpu_autocast);
}

ModesGuard::~ModesGuard() {
  inference_.reset();
  c10::GradMode::set_enabled(grad_before_);
  compat::set_autocast_dtype(accelerator_type(), dtype_before_);
  compat::set_autocast_dtype(c10::kCPU, cpu_dtype_before_);
  c10::impl::_force_tls_local_dispatch_key_set(keys_before_);  // Autocast's switches are keys.
}

}  // namespace crosswire
