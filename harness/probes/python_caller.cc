#include "harness/probes/python_caller.h"

#include <dlfcn.h>
#include <pybind11/pybind11.h>

#include <future>
#include <thread>

#include "harness/probes/call_site.h"
#include "harness/probes/launches/caller.h"

namespace py = pybind11;

namespace crosswire::probes {
namespace {

constexpr std::chrono::seconds kPatience(2);

Caller caller_in(unsigned long thread) {
  const py::gil_scoped_acquire gil;
  const py::error_scope pending_error;
  // A collection could free a tensor, and so call CUDA from inside CUDA.
  const bool was_collecting = PyGC_Disable() != 0;
  Caller caller;
  try {
    caller = caller_of(py::module_::import("sys").attr("_current_frames")().attr("get")(thread));
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("crosswire's launch probe");
  }
  if (was_collecting) PyGC_Enable();
  return caller;
}

// This thread is inside CUDA, and may have a lock that the GIL's holder is waiting for. So another
// thread waits for the GIL in its place, and is given up on.
void find_python_caller(PythonCaller* result) {
  if (!Py_IsInitialized() || !PyGILState_GetThisThreadState()) return;
  std::packaged_task task([thread = PyThread_get_thread_ident()] { return caller_in(thread); });
  auto answer = task.get_future();
  if (PyGILState_Check()) {
    task();
  } else {
    std::thread(std::move(task)).detach();
  }
  if (answer.wait_for(kPatience) != std::future_status::ready) return;
  const Caller caller = answer.get();
  caller.location.copy(result->location.data(), result->location.size() - 1);
  caller.call.copy(result->call.data(), result->call.size() - 1);
}

}  // namespace

bool connect_launch_probe() {
  const auto set = reinterpret_cast<decltype(&crosswire_set_python_caller)>(
      dlsym(RTLD_DEFAULT, "crosswire_set_python_caller"));
  if (set) set(find_python_caller);
  return set != nullptr;
}

}  // namespace crosswire::probes
