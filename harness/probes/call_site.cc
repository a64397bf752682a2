#include "harness/probes/call_site.h"

#include <frameobject.h>

#include <unordered_map>

namespace py = pybind11;

namespace crosswire::probes {
namespace {

std::string utf8(const py::handle& value) {
  return py::bytes(py::str(value).attr("encode")("utf-8", "replace"));
}

// This runs for every new tensor, so what it works out from a string is kept, under the GIL.
template <class Work>
const auto& remembered(const py::handle& text, const Work& work) {
  static auto* const known = new std::unordered_map<PyObject*, decltype(work())>;
  auto found = known->find(text.ptr());
  if (found == known->end()) {
    auto value = work();
    found = known->emplace(text.inc_ref().ptr(), std::move(value)).first;
  }
  return found->second;
}

py::object attribute(const py::handle& owner, PyObject* name) {
  return owner.attr(py::handle(name));
}

PyFrameObject* as_frame(const py::handle& frame) {
  return reinterpret_cast<PyFrameObject*>(frame.ptr());
}

// By module, not by path: Inductor's generated code is in a cache folder, as a module of torch.
bool is_infrastructure(const py::handle& frame) {
  static PyObject* const kGlobals = PyUnicode_InternFromString("f_globals");
  static PyObject* const kName = PyUnicode_InternFromString("__name__");
  const py::handle name = PyDict_GetItem(attribute(frame, kGlobals).ptr(), kName);
  if (!name || !py::isinstance<py::str>(name)) return true;
  return remembered(name, [&] {
    std::string package = utf8(name);
    package.resize(std::min(package.size(), package.find('.')));
    return package == "torch" || package == "triton" || package == "crosswire" ||
           package == "_pytest" || package == "pluggy" || package.starts_with("crosswire_") ||
           py::module_::import("sys").attr("stdlib_module_names").contains(package);
  });
}

// Leaves `frame` at the script's, and gives the one that it called.
py::object skip_infrastructure(py::object& frame) {
  py::object called;
  while (frame && !frame.is_none() && is_infrastructure(frame)) {
    auto* const back = reinterpret_cast<PyObject*>(PyFrame_GetBack(as_frame(frame)));
    called = std::exchange(frame, py::reinterpret_steal<py::object>(back));
  }
  return called;
}

Site site_of(const py::object& frame) {
  static PyObject* const kFile = PyUnicode_InternFromString("co_filename");
  if (!frame || frame.is_none()) return {};
  const auto code = py::reinterpret_steal<py::object>(
      reinterpret_cast<PyObject*>(PyFrame_GetCode(as_frame(frame))));
  const py::object file = attribute(code, kFile);
  return {&remembered(file, [&] { return utf8(file); }), PyFrame_GetLineNumber(as_frame(frame))};
}

std::string function_of(const py::object& frame) {
  const py::object code = frame.attr("f_code");
  return utf8(frame.attr("f_globals").attr("get")("__name__")) + '.' +
         utf8(py::getattr(code, "co_qualname", code.attr("co_name")));
}

}  // namespace

Site call_site() {
  auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  skip_infrastructure(frame);
  return site_of(frame);
}

Caller caller_of(py::object frame) {
  if (!frame.is_none() && !PyFrame_Check(frame.ptr())) throw py::type_error("expected a frame");
  const py::object innermost = frame;
  const py::object called = skip_infrastructure(frame);
  if (!called) return {site_of(frame).str(), ""};
  const std::string call = function_of(called);
  return {site_of(frame).str(), call.starts_with("torch._dynamo.") ? function_of(innermost) : call};
}

}  // namespace crosswire::probes
