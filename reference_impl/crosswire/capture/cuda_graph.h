#pragma once

#include <c10/util/FunctionRef.h>

#include <memory>

namespace crosswire::detail {

// The work that a function puts on the current stream, which must not be a default one.
class CudaGraph {
 public:
  virtual ~CudaGraph() = default;

  // Nothing runs. If it throws, the stream is as it was. With `earlier`, which then always runs
  // first, the two share the memory that they free.
  virtual void capture(c10::function_ref<void()> work, const CudaGraph* earlier) = 0;
  // On the current stream.
  virtual void replay() = 0;
};

// Throws c10::Error unless the devices are real, or a maker has been set in seams.h.
std::unique_ptr<CudaGraph> make_cuda_graph();

}  // namespace crosswire::detail
