#include "crosswire/plain_tensors.h"

#include <ATen/TensorSubclassLikeUtils.h>

namespace crosswire::detail {

bool is_ordinary(const at::Tensor& tensor) {
  return tensor.defined() && !tensor.is_nested() && tensor.layout() == c10::kStrided &&
         !tensor.is_quantized() && !tensor._is_zerotensor() && !at::isTensorSubclassLike(tensor) &&
         !tensor._fw_grad(0).defined();
}

bool is_plain(const at::Tensor& tensor) {
  return is_ordinary(tensor) && !tensor.is_conj() && !tensor.is_neg();
}

at::Tensor untracked_alias(const at::Tensor& tensor, c10::IntArrayRef sizes,
                           c10::IntArrayRef strides, int64_t offset) {
  auto alias = c10::make_intrusive<c10::TensorImpl>(
      c10::Storage(tensor.storage()), c10::DispatchKeySet(tensor.options().computeDispatchKey()),
      tensor.dtype());
  alias->set_sizes_and_strides(sizes, strides, tensor.storage_offset() + offset);
  return at::Tensor(std::move(alias));
}

}  // namespace crosswire::detail
