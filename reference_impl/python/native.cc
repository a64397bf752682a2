// The parts of the C++ library that crosswire.DataParallel is made of.
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include "crosswire/capture/captured_step.h"
#include "crosswire/comm.h"
#include "crosswire/gpu/cuda.h"
#include "crosswire/modes.h"
#include "crosswire/parallel/mirror.h"
#include "crosswire/parallel/workers.h"
#include "crosswire/seams.h"

namespace py = pybind11;

namespace crosswire {
namespace {

using Indices = std::vector<int64_t>;
using detail::CapturedStep;
using detail::Mirror;
using detail::Workers;

DeviceList devices_at(const Indices& indices) {
  return std::vector<Device>(indices.begin(), indices.end());
}

// Gives a worker one Python thread state for its life. Dynamo and threading.local keep data there.
class PythonThread {
 public:
  PythonThread() : state_(PyGILState_Ensure()), saved_(PyEval_SaveThread()) {}
  ~PythonThread() {
    PyEval_RestoreThread(saved_);
    PyGILState_Release(state_);
  }

 private:
  PyGILState_STATE state_;
  PyThreadState* saved_;
};

// The threads need the GIL to end, and cannot have it once the interpreter is shutting down.
struct StopWorkers {
  void operator()(Workers* workers) const {
    if (!Py_IsInitialized()) return;
    PyThreadState* unlocked = PyEval_SaveThread();
    delete workers;
    PyEval_RestoreThread(unlocked);
  }
};

void run_tasks(Workers& workers, size_t count, const py::function& task, bool in_turn,
               const Mirror* mirror) {
  const py::gil_scoped_release unlocked;
  const auto call = [&](size_t replica) {
    thread_local const PythonThread thread;
    std::optional<detail::GradientRoute::FirstReplica> first;
    if (mirror && replica == 0 && count > 1) first.emplace(mirror->route());
    const py::gil_scoped_acquire locked;
    task(replica);
  };
  workers.run(count, call, in_turn ? Workers::Order::kInTurn : Workers::Order::kTogether);
}

// torch.cuda.CUDAGraph, for devices that are not CUDA's own.
class PythonGraph final : public detail::CudaGraph {
 public:
  ~PythonGraph() override {
    if (!graph_ || !Py_IsInitialized()) return;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(graph_.ptr());
    PyGILState_Release(state);
  }

  void begin(const CudaGraph* earlier) override {
    const py::gil_scoped_acquire locked;
    graph_ = py::module_::import("torch.cuda").attr("CUDAGraph")().release();
    const auto* other = static_cast<const PythonGraph*>(earlier);
    graph_.attr("capture_begin")(other ? other->graph_.attr("pool")() : py::none(),
                                 other ? "relaxed" : "thread_local");
  }

  void end() override {
    const py::gil_scoped_acquire locked;
    graph_.attr("capture_end")();
  }

  void replay() override {
    const py::gil_scoped_acquire locked;
    graph_.attr("replay")();
  }

 private:
  py::handle graph_;
};

Tensors call_step(CapturedStep& step, const py::function& function, const Tensors& inputs,
                  const Indices& numbers) {
  const py::gil_scoped_release unlocked;
  const auto call = [&](const Tensors& own) {
    const py::gil_scoped_acquire locked;
    return function(own).cast<Tensors>();
  };
  return step.call(call, inputs, numbers);
}

void define(py::module_& module) {
  // These turn c10's errors and warnings into Python's.
  using torch::wrap_pybind_function;
  using torch::wrap_pybind_function_no_gil;

  if (!detail::gpu::is_available()) {
    set_graph_maker(
        []() -> std::unique_ptr<detail::CudaGraph> { return std::make_unique<PythonGraph>(); });
  }

  module.def("device_count", device_count);
  module.def("current_modes", [] { return Modes::current().str(); });
  module.def("device_at", wrap_pybind_function([](int64_t index) { return Device(index).get(); }));
  module.def("device_named",
             wrap_pybind_function([](const std::string& name) { return Device(name).get(); }));
  module.def("check_devices",
             wrap_pybind_function([](const Indices& indices) { devices_at(indices); }));
  module.def("scatter", wrap_pybind_function_no_gil(
                            [](const Tensors& tensors, const Indices& to, int64_t dim) {
                              return scatter_all(tensors, devices_at(to), dim);
                            }));
  module.def("gather",
             wrap_pybind_function_no_gil([](const Tensors& parts, int64_t to, int64_t dim) {
               return gather(parts, Device(to), dim);
             }));

  py::class_<Mirror>(module, "Mirror")
      .def(py::init([](const Indices& indices, std::vector<std::string> names, Tensors originals,
                       std::vector<Tensors> copies, size_t bucket_bytes) {
        return Mirror(devices_at(indices), std::move(names), std::move(originals),
                      std::move(copies), bucket_bytes);
      }))
      .def("refresh", wrap_pybind_function_no_gil(
                          [](Mirror& mirror, bool frozen) { return mirror.refresh(frozen); }))
      .def("expire", &Mirror::expire)
      .def("is_in_use", &Mirror::is_in_use)
      .def("mark_idle", &Mirror::mark_idle);

  py::class_<CapturedStep>(module, "CapturedStep")
      .def(py::init())
      .def("call", wrap_pybind_function(call_step));

  py::class_<Workers, std::unique_ptr<Workers, StopWorkers>>(module, "Workers")
      .def(py::init([](const Indices& indices) { return new Workers(devices_at(indices)); }))
      .def("run", run_tasks);
}

}  // namespace
}  // namespace crosswire

PYBIND11_MODULE(_native, module) { crosswire::define(module); }
