#pragma once

#include <torch/nn/module.h>

#include "crosswire/comm.h"
#include "crosswire/parallel/arguments.h"
#include "crosswire/parallel/replicas.h"
#include "crosswire/parallel_options.h"
#include "crosswire/replica_error.h"

namespace crosswire {

// Runs a module on several devices, each with a part of the batch.
//
//   model->to(at::Device("cuda:0"));
//   crosswire::DataParallel parallel(model, {.devices = {{0, 1}}});
//   parallel.forward(batch).sum().backward();  // The gradients are in model's parameters.
template <class Wrapped>
class DataParallel : public torch::nn::Module {
 public:
  explicit DataParallel(std::shared_ptr<Wrapped> module, const ParallelOptions& options = {},
                        int64_t dim = 0)
      : Module("crosswire::DataParallel"), replicas_(module, options), dim_(dim) {
    module_ = register_module("module", std::move(module));
  }
  explicit DataParallel(const torch::nn::ModuleHolder<Wrapped>& module,
                        const ParallelOptions& options = {}, int64_t dim = 0)
      : DataParallel(module.ptr(), options, dim) {}

  // Tensors are scattered, also those in an optional, a vector or a tuple. Other arguments are
  // shared. The module may return a tensor, or a vector or tuple of them. Throws ReplicaError.
  template <class... Arguments>
  auto forward(const Arguments&... arguments) {
    using Result = decltype(module_->forward(arguments...));
    const auto whole = std::tie(arguments...);
    Tensors inputs;
    detail::collect(whole, inputs);
    // With no arguments there is nothing to divide.
    const auto parts =
        sizeof...(arguments) == 0 ? std::vector<Tensors>(1) : scatter_all(inputs, devices(), dim_);
    const auto call = [&](Module& replica, const Tensors& part) {
      auto next = part.begin();
      return detail::pack(std::apply(
          [&](const auto&... own) { return dynamic_cast<Wrapped&>(replica).forward(own...); },
          detail::part_of(whole, next)));
    };
    // No guard would see another kind of argument change.
    const auto outputs =
        replicas_.apply(parts, call, (std::is_same_v<Arguments, at::Tensor> && ...));
    return detail::unpack<Result>(gather_all(outputs, output_device(), dim_));
  }

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) {
    return forward(arguments...);
  }

  // For inference: the next call copies the module, and those after it do not.
  void freeze() { replicas_.set_frozen(true); }
  void thaw() { replicas_.set_frozen(false); }

  // Makes the replicas anew at the next call. Only a change to a plain C++ member, such as a
  // dropout rate, needs it: tensors, submodules and train or eval are followed.
  void rebuild() { replicas_.discard(); }

  const std::shared_ptr<Wrapped>& module() const { return module_; }
  const DeviceList& devices() const { return replicas_.devices(); }
  Device output_device() const { return replicas_.output_device(); }

 private:
  std::shared_ptr<Wrapped> module_;
  detail::Replicas replicas_;
  int64_t dim_;
};

}  // namespace crosswire
