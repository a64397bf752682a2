#pragma once

#include <memory>

namespace crosswire::detail {

// The work that is put on the current stream, which must not be a default one, from begin to end.
// None of it runs meanwhile.
class CudaGraph {
 public:
  virtual ~CudaGraph() = default;

  // With `earlier`, which then always runs first, the two share the memory that they free. Only
  // then may another thread end it.
  virtual void begin(const CudaGraph* earlier) = 0;
  virtual void end() = 0;
  // In place of end, after an error. It leaves the stream as it was.
  virtual void abandon() { end(); }

  // On the current stream.
  virtual void replay() = 0;
};

// Throws c10::Error unless the devices are real, or a maker has been set in seams.h.
std::unique_ptr<CudaGraph> make_cuda_graph();

}  // namespace crosswire::detail
