// A function's forward and backward passes as CUDA graphs.
//
// The function ran on private leaves, and the autograd graph that it made there is kept. A replay
// refills what that graph saved. So a backward pass that is not the captured one, such as a double
// backward, runs through it kernel by kernel, and gives what eager mode gives.
#pragma once

#include <c10/core/Stream.h>

#include <functional>
#include <mutex>

#include "crosswire/capture/backward_graphs.h"
#include "crosswire/tensors.h"

namespace crosswire::detail {

using StepFunction = std::function<Tensors(const Tensors&)>;

// Where a tensor's data is. It keeps no memory alive.
class Address {
 public:
  explicit Address(const at::Tensor& tensor)
      : storage_(tensor.storage().getWeakStorageImpl()), data_(tensor.const_data_ptr()) {}

  bool holds(const at::Tensor& tensor) const {
    return storage_._unsafe_get_target() == tensor.storage().unsafeGetStorageImpl() &&
           data_ == tensor.const_data_ptr();
  }

 private:
  c10::weak_intrusive_ptr<c10::StorageImpl> storage_;
  const void* data_;
};

// An address for each input that stays put, as a parameter does. The others are copied in.
using Addresses = std::vector<std::optional<Address>>;

class Recording : public std::enable_shared_from_this<Recording> {
 public:
  // Runs nothing. `differentiated` says which outputs get a gradient. Throws what CUDA refuses.
  Recording(const StepFunction& function, const Tensors& inputs, Addresses addresses,
            const std::vector<bool>& differentiated);

  bool is_at_addresses_of(const Tensors& inputs) const;
  // Whether the last replay's activations are still needed.
  bool awaits_backward() const { return !pending_.expired(); }

  Tensors replay(const Tensors& inputs);

 private:
  class Backward;
  class LaterStage;
  struct Call;

  // The inputs' own storages, without the hold that would make their replicas seem to be in use.
  class Loans {
   public:
    Loans() = default;
    Loans(const Loans&) = delete;
    Loans& operator=(const Loans&) = delete;
    ~Loans();

    at::Tensor of(const at::Tensor& tensor);
    bool has(const at::Tensor& tensor) const;

   private:
    std::unordered_map<const c10::StorageImpl*, c10::Storage> storages_;
  };

  void capture_forward(const StepFunction& function, const Tensors& inputs);
  void capture_backward(const Tensors& inputs, const std::vector<bool>& differentiated);
  bool is_captured_backward(const Tensors& gradients) const;
  // The stage's gradients, followed by `gradients` for the next stage.
  Tensors replay_backward(size_t stage, const Tensors& gradients);

  Addresses addresses_;
  Loans loans_;
  c10::Stream own_stream_;
  c10::Stream last_stream_;
  std::unique_ptr<CudaGraph> forward_ = make_cuda_graph();
  BackwardGraphs backward_;
  std::vector<int64_t> settings_;
  std::mutex backward_mutex_;
  int replaying_for_ = -1;  // Autograd's number for the pass that last ran a stage.

  Tensors leaves_;
  std::vector<size_t> written_;  // Positions of inputs.
  Tensors outputs_;
  Tensors output_gradients_;
  std::weak_ptr<Call> pending_;
};

}  // namespace crosswire::detail
