// What turns a graph into something that runs, in two steps that match the two caches.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "crosswire/graph.h"
#include "crosswire/tensors.h"

namespace crosswire {

// Compiled code for any devices of the right architectures.
struct Artifact {
  Key key;
  Graph graph;
  std::string code;
};

// An artifact on particular devices. It owns whatever lives there: constants, loaded modules,
// captured launches. Many threads may run it at once.
class Program {
 public:
  virtual ~Program() = default;

  // `inputs` have passed the guards. Throws DataDependentShape.
  virtual Tensors run(at::TensorList inputs) const = 0;
};

// An operator's result did not have the traced sizes, which the function may have read.
struct DataDependentShape : std::runtime_error {
  using runtime_error::runtime_error;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // A part of every key. It must change whenever the meaning of the code does.
  virtual std::string name() const = 0;

  // Devices that give one answer share code. By default it is such as "sm_90".
  virtual std::string architecture(Device device) const;

  // The costly step. It is told no device, only an architecture for each of the graph's roles.
  virtual std::string compile(const Graph& graph,
                              const std::vector<std::string>& architectures) const = 0;

  virtual std::unique_ptr<Program> load(std::shared_ptr<const Artifact> artifact,
                                        const Binding& binding) const = 0;
};

// Replays each operator through the dispatcher, so autograd records the backward pass as it would
// for eager code. It computes constants once, and frees each tensor after its last use.
const std::shared_ptr<const Backend>& interpreter();

// The interpreter, but each chain of pointwise operators that needs no gradient is compiled by
// NVRTC and replayed as a CUDA graph. Null unless the devices are real and LibTorch has its NVRTC.
const std::shared_ptr<const Backend>& gpu_backend();

}  // namespace crosswire
