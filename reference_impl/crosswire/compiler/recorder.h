#pragma once

#include <map>

#include "crosswire/graph.h"
#include "crosswire/guard.h"

namespace crosswire::detail {

// What a traced call came to.
struct Trace {
  Graph graph;
  Binding binding;
  Guards guards;
  std::string obstacle;  // Why it cannot be replayed, if so. The graph is then incomplete.
};

// Builds a trace's graph, roles and guards from the real tensors and devices of one call.
class Recorder {
 public:
  explicit Recorder(at::TensorList inputs);

  Graph& graph() { return trace_.graph; }

  // Only the first is kept.
  void give_up(const std::string& obstacle);
  bool has_given_up() const { return !trace_.obstacle.empty(); }

  int32_t add_value(const at::Tensor& tensor);

  // The value of a tensor that neither the caller nor an operator gave to the function.
  int32_t captured_value(const at::Tensor& tensor);
  void rename_captured(const at::Tensor& tensor, int32_t value);
  bool is_captured(const at::Tensor& tensor) const {
    return captured_.contains(tensor.unsafeGetTensorImpl());
  }

  // An operator was told this device, or ran with it made current.
  int32_t role_of_named(c10::Device device);
  // kNone if the function has left the current device as it found it.
  int32_t role_of_changed_current();

  // Nothing, if the function has left it as it found it. `own_key` is the tracer's.
  std::optional<Graph::Ambience> changed_ambience(c10::DispatchKey own_key);

  Trace finish();

 private:
  struct Captured {
    at::Tensor tensor;
    int32_t value;
  };

  int32_t add_input(const at::Tensor& tensor);
  int32_t role_of(Device device, std::optional<Graph::Role> as = std::nullopt);
  bool uses_storage_offsets() const;

  Trace trace_;
  c10::DeviceIndex current_;
  uint64_t reads_of_current_;
  bool names_a_device_ = false;
  std::vector<c10::Stream> streams_;
  std::vector<int64_t> offsets_;  // Of the inputs.
  std::map<const c10::TensorImpl*, Captured> captured_;
  // Weak, which frees the memory but keeps the address from being reused.
  std::map<c10::weak_intrusive_ptr<c10::StorageImpl>, int32_t> storages_;
};

}  // namespace crosswire::detail
