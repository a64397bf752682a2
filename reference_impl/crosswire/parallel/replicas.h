#pragma once

#include <torch/nn/module.h>

#include <map>
#include <mutex>

#include "crosswire/compile.h"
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
  // Calls from several threads take turns. `is_traceable` says that only the tensors differ between
  // one `call` and the next.
  std::vector<Tensors> apply(const std::vector<Tensors>& inputs, const Call& call,
                             bool is_traceable = false);

  void set_frozen(bool frozen);
  void discard();

 private:
  // A module's tree, in the order of a walk from its root.
  struct Contents {
    std::vector<std::shared_ptr<torch::nn::Module>> modules;
    Tensors tensors;
    std::map<std::vector<bool>, CompiledFunction> steps;  // By each module's training flag.

    void add(const std::shared_ptr<torch::nn::Module>& module);
    bool is_same(const Contents& other) const;
  };

  const CompiledFunction& step_of(size_t replica, torch::nn::Module& module);
  void step_aside();
  void update();
  void build(Contents original);
  Contents make_replica(const std::vector<std::string>& names) const;

  std::shared_ptr<torch::nn::Module> original_;
  DeviceList devices_;
  Device output_device_;
  ReplicaFactory factory_;
  bool captures_;
  size_t gradient_bucket_bytes_;

  std::mutex mutex_;
  const Call* call_ = nullptr;  // The one that is under way.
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
