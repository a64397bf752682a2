#include "harness/probes/operator_watch.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>

#include <array>
#include <atomic>

#include "fixtures/emulated/core/boxed.h"
#include "harness/probes/birthplaces.h"

namespace crosswire::probes {
namespace {

using emulated::each_tensor;

struct Argument {
  size_t position;
  std::string subscript;  // For an item of a list.
  c10::Device device;
  int64_t dim;
  std::string made_at;
};

// Only a call with tensors on several devices has one.
struct MixedCall final : at::ObserverContext {
  std::vector<Argument> arguments;
};

OperatorSink active_sink;

// An exception passes through every enclosing operator, and belongs to the innermost.
thread_local bool failure_seen = false;

bool has_device_memory(const at::Tensor& tensor) {
  // Fake tensors and other wrappers would run Python to answer.
  return !tensor.key_set().has(c10::DispatchKey::Python) &&
         !tensor.key_set().has(c10::DispatchKey::Functionalize) && tensor.is_cuda() &&
         tensor.unsafeGetTensorImpl()->unsafe_storage();
}

const c10::Storage& storage_of(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage();
}

bool spans_devices(c10::ArrayRef<const c10::IValue> inputs) {
  std::optional<c10::Device> first;
  bool mixed = false;
  for (const c10::IValue& input : inputs) {
    each_tensor(input, [&](const at::Tensor& tensor) {
      if (!has_device_memory(tensor)) return;
      if (!first) first = tensor.device();
      mixed = mixed || *first != tensor.device();
    });
  }
  return mixed;
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& call) {
  failure_seen = false;
  const auto inputs = call.inputs();
  if (!spans_devices(inputs)) return nullptr;
  auto mixed = std::make_unique<MixedCall>();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_list = inputs[i].isList();
    const auto items = is_list ? inputs[i].toListRef() : c10::ArrayRef<c10::IValue>(inputs[i]);
    for (size_t item = 0; item < items.size(); ++item) {
      each_tensor(items[item], [&](const at::Tensor& tensor) {
        if (!has_device_memory(tensor)) return;
        mixed->arguments.push_back({i, is_list ? c10::str('[', item, ']') : "", tensor.device(),
                                    tensor.dim(), Birthplaces::get().find(storage_of(tensor))});
      });
    }
  }
  return mixed;
}

void report(const c10::OperatorName& name, const MixedCall& call) {
  const auto op = c10::Dispatcher::singleton().findSchema(name);
  if (!op) return;
  std::vector<TensorArgument> arguments;
  for (const Argument& argument : call.arguments) {
    arguments.push_back({op->schema().arguments().at(argument.position).name() + argument.subscript,
                         argument.device.str(), argument.dim, argument.made_at});
  }
  active_sink.failed(c10::toString(name), arguments);
}

void note_birthplace(const at::Tensor& tensor) {
  if (!has_device_memory(tensor) || Birthplaces::get().knows(storage_of(tensor))) return;
  static std::array<std::atomic<bool>, 256> has_tensors = {};
  const auto index = static_cast<unsigned char>(tensor.device().index());
  if (!has_tensors[index].exchange(true)) has_tensors[index] = active_sink.first_tensor(index);
  Birthplaces::get().record(storage_of(tensor), active_sink.call_site());
}

void on_end(const at::RecordFunction& call, at::ObserverContext* context) {
  if (std::uncaught_exceptions() == 0) {
    for (const c10::IValue& output : call.outputs()) each_tensor(output, note_birthplace);
  } else if (!std::exchange(failure_seen, true) && context && call.operator_name()) {
    report(*call.operator_name(), static_cast<const MixedCall&>(*context));
  }
}

}  // namespace

void watch_operators(OperatorSink sink) {
  active_sink = sink;
  at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                            .needsInputs(true)
                            .needsOutputs(true)
                            .scopes({at::RecordScope::FUNCTION}));
}

}  // namespace crosswire::probes
