// Watches every operator call through RecordFunction. A dispatch mode would not do: DataParallel's
// and autograd's threads do not inherit one, and Dynamo behaves differently under it.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <pybind11/pybind11.h>

#include "fixtures/emulated/core/boxed.h"
#include "harness/probes/birthplaces.h"
#include "harness/probes/call_site.h"

namespace py = pybind11;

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

py::handle report_failure;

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

// Runs Python in the middle of an operator, leaving no trace in the interpreter's state.
template <class Action>
void with_python(const Action& action) {
  const py::gil_scoped_acquire gil;
  const py::error_scope pending_error;
  try {
    action();
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("crosswire's dispatcher probe");
  }
}

void report(const c10::OperatorName& name, const MixedCall& call) {
  const auto op = c10::Dispatcher::singleton().findSchema(name);
  if (!op) return;
  with_python([&] {
    using py::literals::operator""_a;
    py::list arguments;
    for (const Argument& argument : call.arguments) {
      arguments.append(py::dict(
          "name"_a = op->schema().arguments().at(argument.position).name() + argument.subscript,
          "device"_a = argument.device.str(), "dim"_a = argument.dim,
          "made_at"_a = argument.made_at));
    }
    // Inside a compiled region Dynamo would trace the report.
    const py::object set_hook =
        py::module_::import("torch._C").attr("_dynamo").attr("eval_frame").attr("set_eval_frame");
    const py::object hook = set_hook(py::none());
    with_python([&] { report_failure(c10::toString(name), arguments); });
    set_hook(hook);
  });
}

void note_birthplace(const at::Tensor& tensor) {
  if (!has_device_memory(tensor) || Birthplaces::get().knows(storage_of(tensor))) return;
  std::string site;
  if (PyGILState_GetThisThreadState()) with_python([&] { site = call_site(); });
  Birthplaces::get().record(storage_of(tensor), std::move(site));
}

void on_end(const at::RecordFunction& call, at::ObserverContext* context) {
  if (!Py_IsInitialized()) return;
  if (std::uncaught_exceptions() == 0) {
    for (const c10::IValue& output : call.outputs()) each_tensor(output, note_birthplace);
  } else if (!std::exchange(failure_seen, true) && context && call.operator_name()) {
    report(*call.operator_name(), static_cast<const MixedCall&>(*context));
  }
}

void observe_operators(py::object on_failure) {
  report_failure = on_failure.release();
  at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                            .needsInputs(true)
                            .needsOutputs(true)
                            .scopes({at::RecordScope::FUNCTION}));
}

}  // namespace
}  // namespace crosswire::probes

PYBIND11_MODULE(_native, module) {
  module.def("observe_operators", crosswire::probes::observe_operators);
  module.def("caller", crosswire::probes::call_site);
}
