#include "crosswire/guard.h"

#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>

#include "crosswire/seams.h"

namespace crosswire {
namespace {

using Property = Guard::Property;
using Scratch = std::array<int64_t, 2>;

// Where the tensor is and whether autocast applies have guards of their own.
int64_t kind_of(const c10::TensorImpl& tensor) {
  constexpr uint64_t kBackends = (uint64_t{1} << c10::num_backends) - 1;
  return static_cast<int64_t>((tensor.key_set() - c10::autocast_dispatch_keyset).raw_repr() &
                              ~kBackends);
}

int64_t without_autocast(c10::DispatchKeySet keys) {
  return static_cast<int64_t>((keys - c10::autocast_dispatch_keyset).raw_repr());
}

// The one definition of each property, for recording, checking and explaining alike.
[[gnu::always_inline]] inline c10::IntArrayRef read_property(Property property, size_t inputs,
                                                             const c10::TensorImpl* tensor,
                                                             Scratch& scratch) {
  const auto one = [&](auto value) {
    scratch[0] = static_cast<int64_t>(value);  // NOLINT(bugprone-signed-char-misuse): an index.
    return c10::IntArrayRef(scratch.data(), 1);
  };
  switch (property) {
    case Property::kInputCount:
      return one(inputs);
    case Property::kGradMode:
      return one(c10::GradMode::is_enabled());
    case Property::kInferenceMode:
      return one(c10::InferenceMode::is_enabled());
    case Property::kAutocast:
      scratch = {static_cast<int64_t>(Modes::current_autocast(accelerator_type())),
                 static_cast<int64_t>(Modes::current_autocast(c10::kCPU))};
      return scratch;
    case Property::kDefaultDtype:
      return one(c10::get_default_dtype_as_scalartype());
    case Property::kDispatchState: {
      const auto keys = c10::impl::tls_local_dispatch_key_set();
      scratch = {without_autocast(keys.included_), without_autocast(keys.excluded_)};
      return scratch;
    }
    case Property::kCurrentDevice:
      return one(detail::current_index());
    case Property::kDefined:
      return one(tensor != c10::UndefinedTensorImpl::singleton());
    case Property::kDeviceType:
      return one(tensor->device().type());
    case Property::kDeviceIndex:
      return one(tensor->device().index());
    case Property::kKind:
      return one(kind_of(*tensor));
    case Property::kDtype:
      return one(c10::typeMetaToScalarType(tensor->dtype()));
    case Property::kSizes:
      return tensor->sizes();
    case Property::kStrides:
      return tensor->strides();
    case Property::kStorageOffset:
      return one(tensor->storage_offset());
    case Property::kRequiresGrad:
      return one(tensor->requires_grad());
  }
  return {};
}

Guard guard_as_it_is(Property property, size_t inputs, int32_t position = -1,
                     const c10::TensorImpl* tensor = nullptr) {
  Scratch scratch;
  const c10::IntArrayRef value = read_property(property, inputs, tensor, scratch);
  return {property, position, {value.begin(), value.end()}};
}

std::string dtype_name(int64_t value) {
  const auto dtype = static_cast<c10::ScalarType>(value);
  return dtype == c10::ScalarType::Undefined ? "off" : c10::toString(dtype);
}

// A set with no back end would print none of the keys that depend on one.
std::string key_names(int64_t keys) {
  return c10::toString(c10::DispatchKeySet(c10::DispatchKeySet::RAW, static_cast<uint64_t>(keys)) |
                       c10::DispatchKeySet(c10::BackendComponent::CPUBit));
}

std::string show_value(Property property, c10::IntArrayRef value) {
  switch (property) {
    case Property::kGradMode:
    case Property::kInferenceMode:
    case Property::kDefined:
    case Property::kRequiresGrad:
      return value[0] != 0 ? "true" : "false";
    case Property::kAutocast:
      return dtype_name(value[0]) + ", and on the CPU " + dtype_name(value[1]);
    case Property::kDefaultDtype:
    case Property::kDtype:
      return dtype_name(value[0]);
    case Property::kDispatchState:
      return key_names(value[0]) + " without " + key_names(value[1]);
    case Property::kKind:
      return key_names(value[0]);
    case Property::kDeviceType:
      return c10::DeviceTypeName(static_cast<c10::DeviceType>(value[0]), /*lower_case=*/true);
    case Property::kCurrentDevice:
    case Property::kDeviceIndex:
      return value[0] < 0 ? "none" : c10::str(accelerator_type(), ':', value[0]);
    case Property::kSizes:
    case Property::kStrides:
      return c10::str(value);
    default:
      return std::to_string(value[0]);
  }
}

}  // namespace

const char* Guard::name() const {
  constexpr std::array kNames = {
      "input-count",   "grad-mode",      "inference-mode", "autocast",
      "default-dtype", "dispatch-state", "current-device", "defined",
      "device-type",   "device-index",   "tensor-kind",    "dtype",
      "sizes",         "strides",        "storage-offset", "requires-grad"};
  return kNames.at(static_cast<size_t>(property));
}

std::string GuardFailure::str() const {
  return c10::str("guard ", guard, " of ", function, " failed on ", source, ": expected ", expected,
                  ", got ", actual);
}

namespace detail {

Guards::Guards(at::TensorList inputs)
    : input_count_(inputs.size()), prints_(inputs.begin(), inputs.end()) {
  for (const Property property :
       {Property::kInputCount, Property::kGradMode, Property::kInferenceMode, Property::kAutocast,
        Property::kDefaultDtype, Property::kDispatchState}) {
    keep(guard_as_it_is(property, input_count_));
  }
  for (size_t i = 0; i < inputs.size(); ++i) add_tensor(static_cast<int32_t>(i), inputs[i]);
  printed_ = guards_.size();
}

void Guards::add_captured(const at::Tensor& tensor) {
  add_tensor(static_cast<int32_t>(input_count_ + captured_.size()), tensor);
  captured_.emplace_back(tensor.getIntrusivePtr());
}

void Guards::drop_captured() {
  std::erase_if(guards_, [&](const Guard& guard) {
    return guard.tensor >= static_cast<int32_t>(input_count_);
  });
  captured_.clear();
}

void Guards::add_tensor(int32_t position, const at::Tensor& tensor) {
  const auto add = [&](std::initializer_list<Property> properties) {
    for (const Property property : properties) {
      keep(guard_as_it_is(property, 0, position, tensor.unsafeGetTensorImpl()));
    }
  };
  add({Property::kDefined});
  if (!tensor.defined()) return;
  add({Property::kDeviceType, Property::kDeviceIndex, Property::kKind});
  if (tensor.layout() != c10::kStrided || tensor.is_nested()) return;  // It is run eagerly.
  add({Property::kDtype, Property::kSizes, Property::kStrides, Property::kRequiresGrad});
}

void Guards::add_current_device(c10::DeviceIndex index) {
  keep({Property::kCurrentDevice, -1, {index}});
}

void Guards::add_storage_offsets(const std::vector<int64_t>& offsets) {
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] >= 0) keep({Property::kStorageOffset, static_cast<int32_t>(i), {offsets[i]}});
  }
}

void Guards::keep(Guard guard) {
  if (rules().keeps_guard(guard)) guards_.push_back(std::move(guard));
}

// `failed` says whether to go on.
template <class Failed>
bool Guards::check(at::TensorList inputs, size_t first, const Failed& failed) const {
  Scratch scratch;
  int32_t position = -1;
  const c10::TensorImpl* tensor = nullptr;
  c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> held;
  for (const Guard& guard : c10::ArrayRef(guards_).slice(first)) {
    if (guard.tensor != position && guard.tensor >= 0) {
      position = guard.tensor;
      const auto at = static_cast<size_t>(position);
      if (at >= input_count_) held = captured_[at - input_count_].lock();
      tensor = at < input_count_ ? inputs[at].unsafeGetTensorImpl() : held.get();
    }
    const c10::IntArrayRef actual = read_property(guard.property, inputs.size(), tensor, scratch);
    // A loop, as a call to memcmp costs more than these few numbers do.
    bool same = actual.size() == guard.expected.size();
    for (size_t i = 0; same && i < actual.size(); ++i) same = actual[i] == guard.expected[i];
    if (!same && !failed(guard, actual)) return false;
  }
  return true;
}

bool Guards::pass(at::TensorList inputs, size_t first) const {
  return check(inputs, first, [](const Guard&, c10::IntArrayRef) { return false; });
}

std::vector<GuardFailure> Guards::failures(at::TensorList inputs) const {
  std::vector<GuardFailure> all;
  check(inputs, 0, [&](const Guard& guard, c10::IntArrayRef actual) {
    all.push_back({"", guard.name(), source_of(guard.tensor),
                   show_value(guard.property, guard.expected), show_value(guard.property, actual)});
    // After these, the later guards could not even be read.
    return guard.property != Property::kInputCount && guard.property != Property::kDefined &&
           guard.property != Property::kKind;
  });
  return all;
}

bool Guards::append_captured(Tensors& tensors) const {
  return std::ranges::all_of(captured_, [&](const WeakTensor& weak) {
    return tensors.emplace_back(weak.lock()).defined();
  });
}

std::vector<std::string> Guards::names() const {
  std::vector<std::string> all;
  for (const Guard& guard : guards_) {
    all.push_back(guard.name() + (guard.tensor < 0 ? "" : " of " + source_of(guard.tensor)));
  }
  return all;
}

std::string Guards::source_of(int32_t tensor) const {
  if (tensor < 0) return "the call";
  const auto position = static_cast<size_t>(tensor);
  return position < input_count_ ? c10::str("input ", position)
                                 : c10::str("captured tensor ", position - input_count_);
}

}  // namespace detail
}  // namespace crosswire
