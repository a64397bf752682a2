#pragma once

#include <torch/nn/module.h>

#include <mutex>

#include "crosswire/parallel/mirror.h"
#include "crosswire/parallel/workers.h"
#include "crosswire/parallel_options.h"

namespace crosswire::detail {

// A module on each device, and a thread to run it. The first is the original itself.
class Replicas {
 public:
  using Call = std::function<Tensors(torch::nn::Module&, const Tensors&)>;

  Replicas(std::shared_ptr<torch::nn::Module> original, const ParallelOptions& options);

  const DeviceList& devices() const { return devices_; }
  Device output_device() const { return output_device_; }

  // Brings the replicas up to date, and returns call(replica i, inputs[i]) for each i.
  // Calls from several threads take turns.
  std::vector<Tensors> apply(const std::vector<Tensors>& inputs, const Call& call);

  void set_frozen(bool frozen);
  void discard();

 private:
  // A module's tree, in the order of a walk from its root.
  struct Contents {
    std::vector<std::shared_ptr<torch::nn::Module>> modules;
    Tensors tensors;

    void add(const std::shared_ptr<torch::nn::Module>& module);
    bool is_same(const Contents& other) const;
  };

  void step_aside();
  void update();
  void build(Contents original);
  Contents make_replica(const std::vector<std::string>& names) const;

  std::shared_ptr<torch::nn::Module> original_;
  DeviceList devices_;
  Device output_device_;
  ReplicaFactory factory_;

  std::mutex mutex_;
  bool frozen_ = false;
  bool settled_ = false;  // Frozen, and updated since.
  std::vector<Contents> replicas_;
  std::optional<Mirror> mirror_;
  // A second set, for calls that come between another's forward and backward passes.
  std::vector<Contents> spare_replicas_;
  std::optional<Mirror> spare_mirror_;
  Workers workers_;
};

}  // namespace crosswire::detail
