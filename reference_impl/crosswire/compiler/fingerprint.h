// A quick proof that a call is just like an earlier one, so that its guards need not be read one by
// one. It covers every guard of the call but the current device, and every guard of an input but
// its storage offset. A mismatch proves nothing.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/AutogradState.h>
#include <c10/core/DefaultDtype.h>

#include "crosswire/modes.h"

namespace crosswire::detail {

struct ThreadPrint {
  static ThreadPrint now() {
    const c10::AutogradState& autograd = c10::AutogradState::get_tls_state();
    const c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
    ThreadPrint print{keys.included_,
                      keys.excluded_,
                      c10::get_default_dtype_as_scalartype(),
                      {autograd.get_grad_mode(), autograd.get_inference_mode()}};
    if (!keys.excluded_.has_all(c10::autocast_dispatch_keyset)) print.modes = Modes::current();
    return print;
  }

  bool operator==(const ThreadPrint&) const = default;

  c10::DispatchKeySet included;
  c10::DispatchKeySet excluded;
  c10::ScalarType default_dtype;
  Modes modes;
};

class TensorPrint {
 public:
  explicit TensorPrint(const at::Tensor& tensor) : keys_(tensor.key_set()) {
    if (!tensor.defined() || tensor.is_nested() || tensor.layout() != c10::kStrided) return;
    dense_ = true;
    device_ = tensor.device();
    dtype_ = tensor.dtype();
    requires_grad_ = tensor.requires_grad();
    for (int64_t d = 0; d < tensor.dim(); ++d)
      extents_.push_back({tensor.size(d), tensor.stride(d)});
  }

  bool matches(const at::Tensor& tensor) const {
    const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    if (impl.key_set() != keys_ || !dense_ || impl.device() != device_ || impl.dtype() != dtype_) {
      return false;
    }
    const c10::IntArrayRef sizes = impl.sizes();
    const c10::IntArrayRef strides = impl.strides();
    if (sizes.size() != extents_.size()) return false;
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] != extents_[d].size || strides[d] != extents_[d].stride) return false;
    }
    return impl.requires_grad() == requires_grad_;
  }

 private:
  struct Extent {
    int64_t size;
    int64_t stride;
  };

  c10::DispatchKeySet keys_;
  bool dense_ = false;
  bool requires_grad_ = false;
  c10::Device device_ = c10::kCPU;
  caffe2::TypeMeta dtype_;
  c10::SmallVector<Extent, 4> extents_;
};

}  // namespace crosswire::detail
