// Where crosswire's own cases attach to the library. Not part of its public interface.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "crosswire/device.h"
#include "crosswire/key.h"
#include "crosswire/modes.h"
#include "crosswire/tensors.h"

namespace torch::nn {
class Module;
}

namespace crosswire {

struct Guard;
struct GuardFailure;
namespace detail {
class CudaGraph;
struct Specialisation;
}  // namespace detail

inline constexpr std::string_view kArtifactCache = "artifact";
inline constexpr std::string_view kExecutableCache = "executable";
inline constexpr std::string_view kModuleCache = "module";
inline constexpr std::string_view kScatterCache = "scatter";

// Every wait that the library makes itself. PyTorch's copies and autograd make the rest.
enum class Wait : std::uint8_t {
  kForReplicas,
  kToFreeReplicas,
  kForConstants,
  kToFreeConstants,
  kForPoints,
  kForBucket,
  kForGradients,
  kForSums,
  kToFreeGradients,
  kForCapturedMemory
};

// What must hold, besides a trace's guards, for CUDA graphs to stand for a training step.
enum class Condition : std::uint8_t {
  kOneDevice,
  kTrainingFlags,
  kSettings,
  kAddresses,
  kIdle,
  kVersions,
  kKindOfBackward,
  kSameBackward
};

// Each decision that some framework once got wrong, made rightly. A fault overrides one.
class Rules {
 public:
  virtual ~Rules() = default;

  virtual int index_of_bare_device(int current) const { return current; }
  virtual Device output_device(const std::optional<Device>& asked, const DeviceList& all) const {
    return asked.value_or(all[0]);
  }
  virtual c10::Device destination_of_copy(Device asked) const { return asked; }

  virtual bool keeps_guard(const Guard&) const { return true; }
  virtual Key key_for(std::string_view /*cache*/, Key circumstances) const { return circumstances; }
  virtual bool can_replay(const std::string& obstacle) const { return obstacle.empty(); }

  virtual torch::nn::Module& module_to_run(torch::nn::Module& /*original*/,
                                           torch::nn::Module& replica) const {
    return replica;
  }
  virtual Modes modes_for_worker(const Modes& callers) const { return callers; }
  virtual c10::Stream stream_for_worker(c10::Stream callers) const { return callers; }
  virtual bool makes(Wait) const { return true; }
  virtual bool checks(Condition) const { return true; }
  // Always: a write through .data or a pointer leaves no trace.
  virtual bool may_have_changed(const Tensors& /*originals*/) const { return true; }
  virtual bool returns_gradients(Device /*replica*/) const { return true; }
};

struct Replay {
  const detail::Specialisation& specialisation;
  const std::string& function;
  std::source_location location;
  at::TensorList inputs;  // With the tensors that the function captured.
  const Tensors& outputs;
  std::string error;                     // Empty if the replay returned.
  std::function<Tensors()> run_eagerly;  // On copies of the inputs.
};

// Is told what the library does, in any thread, and changes nothing.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void guard_failed(const GuardFailure& failure, const std::source_location& function) = 0;
  // An entry was written or hit under `key`, by a caller in these `circumstances`.
  virtual void cache_used(std::string_view cache, const Key& key, bool hit,
                          const Key& circumstances) = 0;
  virtual void replayed(const Replay& replay) = 0;
  virtual void replica_called(const torch::nn::Module& original, const torch::nn::Module& called,
                              size_t replica, Device device) = 0;
};

const Rules& rules();
// Null unless one was set.
Observer* observer();

// Gives a function of CUDA's driver or of NVRTC by its name, or for "streamHandle" one that gives a
// stream's handle.
using Driver = void* (*)(std::string_view name);
// Null unless one was set, in place of the real ones.
Driver driver();

// Likewise, in place of LibTorch's CUDA graphs.
using GraphMaker = std::unique_ptr<detail::CudaGraph> (*)();
GraphMaker graph_maker();

// These must be called before the library is used, and their arguments must outlive that use.
void set_driver(Driver replacement);
void set_graph_maker(GraphMaker replacement);
void set_rules(const Rules& replacement);
void set_observer(Observer& replacement);

}  // namespace crosswire
