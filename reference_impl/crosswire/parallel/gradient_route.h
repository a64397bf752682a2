// How the replicas' gradients reach the originals.
#pragma once

#include <torch/csrc/autograd/function.h>

#include <unordered_map>

#include "crosswire/device.h"
#include "crosswire/tensors.h"

namespace crosswire::detail {

// Makes autograd add the gradients of copies[i][j] to that of originals[j], on `home`. They leave
// in buckets, each as soon as it is complete, while the backward pass goes on.
// It holds no state, so one serves any number of forward and backward passes.
class GradientRoute {
 public:
  GradientRoute() = default;
  GradientRoute(const Tensors& originals, Device home, const std::vector<Tensors>& copies,
                size_t bucket_bytes);

  // Marks this thread as the one that runs the originals, beside other replicas.
  class FirstReplica {
   public:
    explicit FirstReplica(const GradientRoute& route);
    FirstReplica(const FirstReplica&) = delete;
    FirstReplica& operator=(const FirstReplica&) = delete;
    ~FirstReplica();
  };

  // Where a node of this thread's should send the gradients of `inputs`. The first replica's join
  // the route, which adds them all at once. Autograd would launch a kernel for each.
  static std::vector<torch::autograd::Edge> edges_to(const Tensors& inputs);

  // The same for copies whose gradients leave together, and null for any other tensor.
  static const void* bucket_of(const at::Tensor& tensor);

 private:
  std::unordered_map<const c10::TensorImpl*, torch::autograd::Edge> of_originals_;
};

}  // namespace crosswire::detail
