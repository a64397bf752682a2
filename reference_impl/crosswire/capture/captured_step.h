// Decides when a function's calls become replays of CUDA graphs.
#pragma once

#include <atomic>
#include <mutex>

#include "crosswire/capture/recording.h"

namespace crosswire {
class Backend;
}

namespace crosswire::detail {

// Calls run as they are until one kind has come three times running, and has been differentiated.
// That kind is then captured. Only one is kept, as it holds the memory of a whole step.
class CapturedStep {
 public:
  // `function` must be the same at each call, and do nothing but work on the current device, with
  // these tensors and `numbers`. A compiler's trace and guards see to that.
  Tensors call(const StepFunction& function, const Tensors& inputs,
               std::vector<int64_t> numbers = {});

 private:
  using Kind = std::vector<int64_t>;

  // What the latest calls of one kind have shown.
  struct Rehearsal {
    Kind kind;
    Addresses addresses;
    // For each output, whether it has had a gradient. Null until a call has been examined.
    std::shared_ptr<std::vector<std::atomic<bool>>> reached;
  };

  Tensors rehearse(const StepFunction& function, const Tensors& inputs, Kind kind);
  Tensors examine(const StepFunction& function, const Tensors& inputs);
  void give_up(const std::string& obstacle);

  std::mutex mutex_;
  Rehearsal rehearsal_;
  Kind recorded_kind_;
  std::shared_ptr<Recording> recording_;
  // Capturing costs several steps, so kinds that keep changing must not do it for ever.
  int captures_left_ = 8;
};

// The interpreter, with each program in a CapturedStep.
const std::shared_ptr<const Backend>& capturing_backend();

}  // namespace crosswire::detail
