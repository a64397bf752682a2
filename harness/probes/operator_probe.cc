// Passes what the operator watch sees on to Python.
#include <pybind11/pybind11.h>

#include "harness/probes/call_site.h"
#include "harness/probes/operator_watch.h"
#include "harness/probes/python_caller.h"

namespace py = pybind11;

namespace crosswire::probes {
namespace {

py::handle report_failure;
py::handle report_first_tensor;

// Runs Python in the middle of an operator, leaving no trace in the interpreter's state.
template <class Action>
void with_python(const Action& action) {
  if (!Py_IsInitialized()) return;
  const py::gil_scoped_acquire gil;
  const py::error_scope pending_error;
  try {
    action();
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("crosswire's dispatcher probe");
  }
}

// Inside a compiled region Dynamo would trace the report.
template <class Report>
void untraced(const Report& report) {
  const py::object set_hook =
      py::module_::import("torch._C").attr("_dynamo").attr("eval_frame").attr("set_eval_frame");
  const py::object hook = set_hook(py::none());
  with_python(report);
  set_hook(hook);
}

bool first_tensor_to_python(int device) {
  bool settled = true;
  with_python([&] { untraced([&] { settled = py::bool_(report_first_tensor(device)); }); });
  return settled;
}

void report_to_python(const std::string& op, const std::vector<TensorArgument>& arguments) {
  with_python([&] {
    using py::literals::operator""_a;
    py::list items;
    for (const TensorArgument& argument : arguments) {
      items.append(py::dict("name"_a = argument.name, "device"_a = argument.device,
                            "dim"_a = argument.dim, "made_at"_a = argument.made_at));
    }
    untraced([&] { report_failure(op, items); });
  });
}

Site python_call_site() {
  Site site;
  if (Py_IsInitialized() && PyGILState_GetThisThreadState()) {
    with_python([&] { site = call_site(); });
  }
  return site;
}

void observe_operators(py::object on_failure, py::object on_first_tensor) {
  report_first_tensor = on_first_tensor.release();
  report_failure = on_failure.release();
  watch_operators({report_to_python, python_call_site, first_tensor_to_python});
}

}  // namespace
}  // namespace crosswire::probes

PYBIND11_MODULE(_native, module) {
  module.def("observe_operators", crosswire::probes::observe_operators);
  module.def("caller", [] { return crosswire::probes::call_site().str(); });
  module.def("caller_of", [](py::object frame) {
    auto [location, call] = crosswire::probes::caller_of(std::move(frame));
    return std::pair(std::move(location), std::move(call));
  });
  module.def("connect_launch_probe", crosswire::probes::connect_launch_probe);
}
