// A backward pass as CUDA graphs that run one after another. A stage ends where a bucket of
// gradients is complete, so that the bucket can leave while the next stage runs.
#pragma once

#include <c10/util/FunctionRef.h>

#include "crosswire/capture/cuda_graph.h"
#include "crosswire/tensors.h"

namespace crosswire::detail {

class BackwardGraphs {
 public:
  // `differentiate` returns a gradient for each of `leaves`, which stand for `inputs`.
  void capture(c10::function_ref<Tensors()> differentiate, const Tensors& leaves,
               const Tensors& inputs, const CudaGraph& forward);

  size_t stages() const { return stages_.size(); }
  bool gives(size_t stage, size_t leaf) const { return stages_[stage].gradients[leaf].defined(); }
  // Copies of this stage's gradients. Those of the other leaves are undefined.
  Tensors replay(size_t stage);

 private:
  struct Stage {
    std::unique_ptr<CudaGraph> graph;
    // Views of a few large buffers, so that one copy of each takes them all out of the graph.
    Tensors gradients;
  };

  std::vector<Stage> stages_;
};

}  // namespace crosswire::detail
