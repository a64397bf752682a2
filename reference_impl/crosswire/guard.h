#pragma once

#include <c10/util/SmallVector.h>

#include <cstdint>
#include <string>
#include <vector>

#include "crosswire/compiler/fingerprint.h"
#include "crosswire/tensors.h"

namespace crosswire {

// One fact that held when a function was traced, and must hold for the trace to be reused.
struct Guard {
  enum class Property : std::uint8_t {
    // Of the call.
    kInputCount,
    kGradMode,
    kInferenceMode,
    kAutocast,
    kDefaultDtype,
    kDispatchState,
    kCurrentDevice,
    // Of a tensor.
    kDefined,
    kDeviceType,
    kDeviceIndex,
    kKind,
    kDtype,
    kSizes,
    kStrides,
    kStorageOffset,
    kRequiresGrad,
  };

  Property property;
  // A position among the inputs, which the captured tensors follow, or -1.
  int32_t tensor;
  c10::SmallVector<int64_t, 5> expected;

  // Such as "device-index".
  const char* name() const;
};

struct GuardFailure {
  std::string function;
  std::string guard;
  std::string source;  // "input 0", "captured tensor 0" or "the call".
  std::string expected;
  std::string actual;

  std::string str() const;
};

namespace detail {

// The guards of one trace. Captured tensors are held weakly: one that its owner has replaced and
// freed fails a guard, where a strong hold would go on using it.
class Guards {
 public:
  // Guards the call as it is now.
  explicit Guards(at::TensorList inputs);

  void add_captured(const at::Tensor& tensor);
  void drop_captured();
  void add_current_device(c10::DeviceIndex index);
  // One for each input and captured tensor.
  void add_storage_offsets(const std::vector<int64_t>& offsets);

  // Neither allocates. The first is quicker, and may miss a call that passes.
  bool surely_pass(const ThreadPrint& thread, at::TensorList inputs) const {
    if (thread != thread_ || inputs.size() != input_count_) return false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!prints_[i].matches(inputs[i])) return false;
    }
    return printed_ == guards_.size() || pass(inputs, printed_);
  }
  bool pass(at::TensorList inputs, size_t first = 0) const;
  std::vector<GuardFailure> failures(at::TensorList inputs) const;

  // False if one has been freed.
  bool append_captured(Tensors& tensors) const;
  bool has_captured() const { return !captured_.empty(); }

  // Such as "sizes of input 0".
  std::vector<std::string> names() const;
  std::string source_of(int32_t tensor) const;

 private:
  using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

  void add_tensor(int32_t position, const at::Tensor& tensor);
  void keep(Guard guard);
  template <class Failed>
  bool check(at::TensorList inputs, size_t first, const Failed& failed) const;

  size_t input_count_;
  std::vector<Guard> guards_;
  ThreadPrint thread_ = ThreadPrint::now();
  std::vector<TensorPrint> prints_;
  size_t printed_ = 0;  // How many of the guards, from the first, those stand for.
  std::vector<WeakTensor> captured_;
};

}  // namespace detail
}  // namespace crosswire
