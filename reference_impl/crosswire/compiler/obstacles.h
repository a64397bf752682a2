// Which operator calls cannot be replayed. Each function returns the reason, or nothing.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <string>

namespace crosswire::detail {

std::string obstacle_in_call(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments);
std::string obstacle_in_tensor(const at::Tensor& tensor);

// Also where the schema does not say so, as for batch norm's running statistics.
bool may_write(const c10::OperatorHandle& op, const c10::Argument& argument);

}  // namespace crosswire::detail
