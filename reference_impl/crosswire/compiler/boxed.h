#pragma once

#include <ATen/core/ivalue.h>

namespace crosswire::detail {

// Whether a boxed value is a list whose items are tensors, or optional ones.
inline bool is_tensor_list(const c10::IValue& value) {
  return value.isTensorList() || value.isOptionalTensorList();
}

// Moves each tensor of a boxed value, defined or not, through `convert`.
template <class Convert>
void convert_tensors(c10::IValue& value, const Convert& convert) {
  if (value.isTensor()) {
    value = convert(std::move(value).toTensor());
  } else if (is_tensor_list(value)) {
    c10::impl::GenericList list = std::move(value).toList();
    if (list.use_count() > 1) list = list.copy();  // The caller still owns the original.
    for (size_t i = 0; i < list.size(); ++i) {
      c10::IValue item = list.extract(i);
      at::Tensor tensor = convert(item.isTensor() ? std::move(item).toTensor() : at::Tensor());
      if (tensor.defined() || list.elementType()->kind() == c10::TypeKind::TensorType) {
        list.set(i, std::move(tensor));
      }
    }
    value = list;
  }
}

}  // namespace crosswire::detail
