#include "crosswire/capture/captured_step.h"

#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <unordered_set>

#include "crosswire/backend.h"
#include "crosswire/compat.h"
#include "crosswire/plain_tensors.h"
#include "crosswire/seams.h"

namespace crosswire::detail {
namespace {

bool is_on_current_device(const at::Tensor& tensor) {
  return is_plain(tensor) && tensor.device() == Device(current_index()).get();
}

// Everything that chooses the kernels. Empty for a call that is no training step on this device.
std::vector<int64_t> kind_of_call(const Tensors& inputs, std::vector<int64_t> kind) {
  const Modes modes = Modes::current();
  if (inputs.empty() || !modes.grad || torch::autograd::AnomalyMode::is_enabled()) return {};
  kind.insert(kind.end(), {current_index(), static_cast<int64_t>(modes.autocast)});
  if (rules().checks(Condition::kSettings)) {
    std::ranges::copy(compat::kernel_settings(), std::back_inserter(kind));
  }
  const c10::Device device = Device(current_index());
  for (const at::Tensor& input : inputs) {
    if (!is_plain(input) || input.device() != device || input.is_inference()) return {};
    kind.insert(kind.end(), {static_cast<int64_t>(input.scalar_type()), input.requires_grad(),
                             input.is_leaf(), input.dim()});
    kind.insert(kind.end(), input.sizes().begin(), input.sizes().end());
    kind.insert(kind.end(), input.strides().begin(), input.strides().end());
  }
  return kind;
}

// A replay returns copies, which share memory with nothing.
bool are_fresh(const Tensors& outputs, const Tensors& inputs) {
  std::unordered_set<const void*> taken;
  for (const at::Tensor& input : inputs) taken.insert(input.storage().unsafeGetStorageImpl());
  return std::ranges::all_of(outputs, [&](const at::Tensor& output) {
    return is_on_current_device(output) &&
           taken.insert(output.storage().unsafeGetStorageImpl()).second;
  });
}

class CapturingProgram final : public Program {
 public:
  explicit CapturingProgram(std::unique_ptr<Program> plain) : plain_(std::move(plain)) {}

  Tensors run(at::TensorList inputs) const override {
    return step_.call([&](const Tensors& own) { return plain_->run(own); }, inputs.vec());
  }

 private:
  std::unique_ptr<Program> plain_;
  mutable CapturedStep step_;
};

class CapturingBackend final : public Backend {
 public:
  std::string name() const override { return "capturing " + interpreter()->name(); }

  // If it throws, `compile` says why, and runs the function itself.
  std::string compile(const Graph& graph,
                      const std::vector<std::string>& architectures) const override {
    const auto on_host = std::ranges::count(graph.values, Graph::kNone, &Graph::Value::role);
    TORCH_CHECK((graph.roles.size() == 1 && on_host == 0) || !rules().checks(Condition::kOneDevice),
                "a capture would miss its work on the CPU or on another device");
    for (const Graph::Node& node : graph.nodes) {
      // The first may work on the host, and the second reach beyond an input's copy.
      TORCH_CHECK(node.is_aten() && !node.op.operator_name().name.starts_with("aten::as_strided"),
                  node.op.operator_name(), " cannot be captured");
    }
    return interpreter()->compile(graph, architectures);
  }

  std::unique_ptr<Program> load(std::shared_ptr<const Artifact> artifact,
                                const Binding& binding) const override {
    return std::make_unique<CapturingProgram>(interpreter()->load(std::move(artifact), binding));
  }
};

}  // namespace

Tensors CapturedStep::call(const StepFunction& function, const Tensors& inputs,
                           std::vector<int64_t> numbers) {
  Kind kind = kind_of_call(inputs, std::move(numbers));
  if (kind.empty()) return function(inputs);
  const std::scoped_lock lock(mutex_);
  if (recording_ && kind == recorded_kind_ && recording_->is_at_addresses_of(inputs)) {
    rehearsal_ = {};
    const bool is_busy = recording_->awaits_backward() && rules().checks(Condition::kIdle);
    return is_busy ? function(inputs) : recording_->replay(inputs);
  }
  return captures_left_ > 0 ? rehearse(function, inputs, std::move(kind)) : function(inputs);
}

Tensors CapturedStep::rehearse(const StepFunction& function, const Tensors& inputs, Kind kind) {
  if (kind != rehearsal_.kind) {
    rehearsal_ = {std::move(kind), Addresses(inputs.begin(), inputs.end()), nullptr};
    return function(inputs);
  }
  for (size_t j = 0; j < inputs.size(); ++j) {
    std::optional<Address>& address = rehearsal_.addresses[j];
    if (!address || address->holds(inputs[j])) continue;
    address.reset();
    rehearsal_.reached.reset();
  }
  if (!rehearsal_.reached) return examine(function, inputs);
  // The backward pass must have run too, as the first one may tune or compile its kernels.
  const std::vector<bool> differentiated(rehearsal_.reached->begin(), rehearsal_.reached->end());
  if (std::ranges::count(differentiated, true) == 0) return examine(function, inputs);

  --captures_left_;
  recording_.reset();
  recorded_kind_ = std::move(kind);
  try {
    recording_ = std::make_shared<Recording>(
        function, inputs, std::exchange(rehearsal_, {}).addresses, differentiated);
  } catch (const c10::Error& error) {
    give_up(error.what_without_backtrace());
  } catch (const std::exception& error) {
    give_up(error.what());
  }
  const bool fits = recording_ && recording_->is_at_addresses_of(inputs);
  return fits ? recording_->replay(inputs) : function(inputs);
}

Tensors CapturedStep::examine(const StepFunction& function, const Tensors& inputs) {
  const bool is_first = !rehearsal_.reached;
  const Modes modes = Modes::current();
  std::vector<int64_t> versions;
  Tensors before(inputs.size());  // Not every write changes a version: batch norm's does not.
  for (size_t j = 0; j < inputs.size() && is_first; ++j) {
    versions.push_back(inputs[j]._version());
    if (!rehearsal_.addresses[j]) before[j] = inputs[j].detach().clone();
  }
  Tensors outputs = function(inputs);

  for (size_t j = 0; j < versions.size(); ++j) {
    const bool is_copied = before[j].defined();
    if ((inputs[j]._version() != versions[j] && (is_copied || inputs[j].requires_grad())) ||
        (is_copied && !before[j].allclose(inputs[j].detach(), 0, 0, /*equal_nan=*/true))) {
      give_up("it writes to a parameter, or to a tensor that is another one at each call");
    }
  }
  if (!are_fresh(outputs, inputs)) give_up("an output is no new, dense tensor on its device");
  if (Modes::current() != modes) give_up("it leaves grad mode or autocast changed");
  if (captures_left_ < 0) return outputs;

  if (is_first)
    rehearsal_.reached = std::make_shared<std::vector<std::atomic<bool>>>(outputs.size());
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (!outputs[k].requires_grad()) continue;
    outputs[k].register_hook([reached = rehearsal_.reached, k](const at::Tensor& gradient) {
      if (gradient.defined()) reached->at(k) = true;
    });
  }
  return outputs;
}

void CapturedStep::give_up(const std::string& obstacle) {
  if (std::exchange(captures_left_, -1) < 0) return;
  TORCH_WARN("crosswire: the step on cuda:", static_cast<int>(current_index()),
             " runs without CUDA graphs: ", obstacle);
}

const std::shared_ptr<const Backend>& capturing_backend() {
  static const std::shared_ptr<const Backend> instance = std::make_shared<CapturingBackend>();
  return instance;
}

}  // namespace crosswire::detail
