#include "harness/probes/call_site.h"

#include <pybind11/pybind11.h>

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
  return package == "torch" || package == "crosswire" || package.starts_with("crosswire_") ||
         standard.contains(package);
}

}  // namespace

std::string call_site() {
  auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame && !frame.is_none(); frame = frame.attr("f_back")) {
    if (is_infrastructure(frame)) continue;
    const py::bytes file =
        frame.attr("f_code").attr("co_filename").attr("encode")("utf-8", "replace");
    return std::string(file) + ':' + std::string(py::str(frame.attr("f_lineno")));
  }
  return {};
}

}  // namespace crosswire::probes
