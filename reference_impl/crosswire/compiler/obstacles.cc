#include "crosswire/compiler/obstacles.h"

#include <algorithm>
#include <array>

#include "crosswire/compiler/boxed.h"
#include "crosswire/device.h"
#include "crosswire/plain_tensors.h"

namespace crosswire::detail {
namespace {

// They return no tensor, but only what the guards have fixed.
constexpr auto kMetadataQueries = std::to_array<std::string_view>(
    {"aten::size", "aten::stride", "aten::is_same_size", "aten::is_floating_point",
     "aten::is_complex", "aten::is_signed", "aten::result_type", "aten::promote_types",
     "aten::can_cast", "aten::is_inference", "aten::is_conj", "aten::is_neg"});

// Composites with data-dependent sizes that some release leaves untagged. The interpreter catches
// any other when its sizes first differ.
constexpr auto kSizedByData = std::to_array<std::string_view>(
    {"aten::argwhere", "aten::bincount", "aten::masked_select", "aten::nonzero",
     "aten::nonzero_numpy", "aten::_unique", "aten::_unique2", "aten::unique_dim",
     "aten::unique_consecutive", "aten::unique_dim_consecutive", "aten::_pack_padded_sequence"});

template <class Names>
bool is_among(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

bool holds_tensors(const c10::Argument& result) {
  return result.type()->isSubtypeOf(*c10::TensorType::get()) ||
         result.type()->isSubtypeOf(*c10::ListType::ofTensors());
}

bool is_sized_by_data(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments) {
  const std::string& name = op.operator_name().name;
  if (name == "aten::index") {  // It is tagged, but only a mask makes it so.
    return std::ranges::any_of(arguments[1].toListRef(), [](const c10::IValue& index) {
      return index.isTensor() && index.toTensor().defined() && index.toTensor().element_size() == 1;
    });
  }
  if (name == "aten::where") return arguments.size() == 1;
  if (name == "aten::one_hot") return arguments[1].toInt() < 0;
  if (name == "aten::repeat_interleave" && op.operator_name().overload_name.ends_with("Tensor")) {
    return arguments.back().isNone();  // No output_size.
  }
  return op.hasTag(at::Tag::dynamic_output_shape) || is_among(kSizedByData, name);
}

bool can_be_recorded(const c10::IValue& value) {
  if (value.isTensor() || is_tensor_list(value)) return true;
  if (value.isList()) return std::ranges::all_of(value.toListRef(), can_be_recorded);
  return value.isNone() || value.isBool() || value.isInt() || value.isDouble() ||
         value.isComplexDouble() || value.isString() || value.isDevice();
}

}  // namespace

std::string obstacle_in_call(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments) {
  const c10::OperatorName& name = op.operator_name();
  if (!std::ranges::all_of(op.schema().returns(), holds_tensors) &&
      !is_among(kMetadataQueries, name.name)) {
    return c10::str("it reads data through ", name);
  }
  if (is_sized_by_data(op, arguments)) {
    return c10::str("the sizes that ", name, " returns depend on data");
  }
  const auto other = std::ranges::find_if_not(arguments, can_be_recorded);
  return other == arguments.end() ? "" : c10::str("it passes a ", other->tagKind(), " to ", name);
}

std::string obstacle_in_tensor(const at::Tensor& tensor) {
  if (!tensor.is_cpu() && tensor.device().type() != accelerator_type()) {
    return c10::str("it uses a tensor on ", tensor.device());
  }
  if (is_ordinary(tensor)) return {};
  return "it uses a tensor that is sparse, quantized, nested, dual or of a subclass";
}

bool may_write(const c10::OperatorHandle& op, const c10::Argument& argument) {
  const std::string& name = argument.name();
  return (argument.alias_info() && argument.alias_info()->isWrite()) ||
         name.starts_with("running_") || name == "noise" ||
         !op.operator_name().name.starts_with("aten::");
}

}  // namespace crosswire::detail
