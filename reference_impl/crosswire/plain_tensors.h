// Which tensors may be handled below the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>

namespace crosswire::detail {

// Dense, and with no subclass, transform or forward gradient.
bool is_ordinary(const at::Tensor& tensor);
// Ordinary, and no more than its memory, sizes and strides: not lazily conjugated, say.
bool is_plain(const at::Tensor& tensor);

// Another tensor on a plain tensor's memory. It costs less than a view, as autograd
// knows nothing of it. `offset` counts from the tensor's first element.
at::Tensor untracked_alias(const at::Tensor& tensor, c10::IntArrayRef sizes,
                           c10::IntArrayRef strides, int64_t offset = 0);

}  // namespace crosswire::detail
