#include "harness/probes/call_site.h"

namespace py = pybind11;

namespace crosswire::probes {
namespace {

// By module, not by path: Inductor's generated code is in a cache folder, as a module of torch.
bool is_infrastructure(const py::handle& frame) {
  static const py::handle standard = py::module_::import("sys").attr("stdlib_module_names");
  const py::object name = frame.attr("f_globals").attr("get")("__name__");
  if (!py::isinstance<py::str>(name)) return true;
  auto package = name.cast<std::string>();
  package.resize(std::min(package.size(), package.find('.')));
  return package == "torch" || package == "triton" || package == "crosswire" ||
         package == "_pytest" || package == "pluggy" || package.starts_with("crosswire_") ||
         standard.contains(package);
}

std::string utf8(const py::handle& value) {
  return py::bytes(py::str(value).attr("encode")("utf-8", "replace"));
}

// Leaves `frame` at the script's, and gives the one that it called.
py::object skip_infrastructure(py::object& frame) {
  py::object called;
  while (frame && !frame.is_none() && is_infrastructure(frame)) {
    called = std::exchange(frame, py::object(frame.attr("f_back")));
  }
  return called;
}

std::string location_of(const py::object& frame) {
  if (!frame || frame.is_none()) return {};
  return utf8(frame.attr("f_code").attr("co_filename")) + ':' + utf8(frame.attr("f_lineno"));
}

std::string function_of(const py::object& frame) {
  const py::object code = frame.attr("f_code");
  return utf8(frame.attr("f_globals").attr("get")("__name__")) + '.' +
         utf8(py::getattr(code, "co_qualname", code.attr("co_name")));
}

}  // namespace

std::string call_site() {
  auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  skip_infrastructure(frame);
  return location_of(frame);
}

Caller caller_of(py::object frame) {
  const py::object innermost = frame;
  const py::object called = skip_infrastructure(frame);
  if (!called) return {location_of(frame), ""};
  const std::string call = function_of(called);
  return {location_of(frame), call.starts_with("torch._dynamo.") ? function_of(innermost) : call};
}

}  // namespace crosswire::probes
