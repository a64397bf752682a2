#include "crosswire/compiler/replay.h"

#include <c10/core/DeviceGuard.h>

#include <algorithm>

#include "crosswire/compiler/boxed.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

class Replay final : public Program {
 public:
  Replay(std::shared_ptr<const Artifact> artifact, Plan plan, Binding binding, Shortcuts shortcuts)
      : artifact_(std::move(artifact)),
        graph_(artifact_->graph),
        plan_(std::move(plan)),
        binding_(std::move(binding)),
        shortcuts_(std::move(shortcuts)),
        constants_(graph_.values.size()) {
    run_steps(/*constant=*/true, constants_);
    for (const at::Tensor& constant : constants_) {
      if (!constant.defined() || constant.is_cpu()) continue;
      device_constants_.emplace_back(constant, current_stream(constant.device()));
      // Calls may come on any stream.
      if (rules().makes(Wait::kForConstants)) device_constants_.back().second.synchronize();
    }
  }

  Tensors run(at::TensorList inputs) const override {
    for (const auto& [constant, maker] : device_constants_) {
      const c10::Stream stream = current_stream(constant.device());
      if (stream != maker && rules().makes(Wait::kToFreeConstants)) note_use_on(stream, constant);
    }
    Tensors slots = constants_;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (graph_.inputs[i] != Graph::kNone) slots[graph_.inputs[i]] = inputs[i];
    }
    run_steps(/*constant=*/false, slots);
    Tensors outputs;
    outputs.reserve(graph_.outputs.size());
    for (const int32_t id : graph_.outputs) outputs.push_back(tensor_at(id, slots));
    return outputs;
  }

 private:
  static at::Tensor tensor_at(int32_t id, const Tensors& slots) {
    return id == Graph::kNone ? at::Tensor() : slots[id];
  }

  void run_steps(bool constant, Tensors& slots) const {
    torch::jit::Stack stack;
    size_t done_until = 0;
    for (size_t n = 0; n < plan_.size(); ++n) {
      if (plan_[n].constant != constant) continue;
      if (const auto shortcut = shortcuts_.find(n);
          shortcut != shortcuts_.end() && shortcut->second->try_run(slots)) {
        done_until = shortcut->second->end();
      }
      if (n >= done_until) {
        const Graph::Node& node = graph_.nodes[n];
        stack.clear();
        for (const auto& operand : node.operands) stack.push_back(argument(operand, slots));
        call(node, stack);
        store(node, stack, slots);
      }
      for (const int32_t id : plan_[n].last_uses) slots[id].reset();
    }
  }

  c10::IValue argument(const Graph::Operand& operand, const Tensors& slots) const {
    using Kind = Graph::Operand::Kind;
    if (operand.kind == Kind::kTensor) return tensor_at(operand.values[0], slots);
    if (operand.kind == Kind::kDevice) return binding_[operand.role].get();
    if (operand.kind == Kind::kLiteral) return operand.literal;
    c10::IValue list = operand.literal;
    auto id = operand.values.begin();
    convert_tensors(list, [&](const at::Tensor&) { return tensor_at(*id++, slots); });
    return list;
  }

  void call(const Graph::Node& node, torch::jit::Stack& stack) const {
    c10::OptionalDeviceGuard device;
    std::optional<ModesGuard> modes;  // It restores the keys too.
    if (node.current_role != Graph::kNone) device.reset_device(binding_[node.current_role]);
    if (node.ambience) {
      modes.emplace(node.ambience->modes);
      c10::impl::PODLocalDispatchKeySet keys = {};
      keys.set_included(node.ambience->included);
      keys.set_excluded(node.ambience->excluded);
      c10::impl::_force_tls_local_dispatch_key_set(keys);
    }
    node.op.callBoxed(stack);
  }

  void store(const Graph::Node& node, torch::jit::Stack& stack, Tensors& slots) const {
    size_t count = 0;
    bool as_traced = true;
    for (c10::IValue& result : stack) {
      convert_tensors(result, [&](at::Tensor tensor) {
        const int32_t id = count < node.results.size() ? node.results[count] : Graph::kNone;
        ++count;
        as_traced = as_traced && tensor.defined() == (id != Graph::kNone) &&
                    (id == Graph::kNone || tensor.sizes() == graph_.values[id].sizes);
        if (id != Graph::kNone) slots[id] = std::move(tensor);
        return at::Tensor();
      });
    }
    if (as_traced && count == node.results.size()) return;
    throw DataDependentShape(
        c10::str("the sizes that ", node.op.operator_name(), " returns depend on data"));
  }

  std::shared_ptr<const Artifact> artifact_;
  const Graph& graph_;
  Plan plan_;
  Binding binding_;
  Shortcuts shortcuts_;
  Tensors constants_;  // By value, and undefined for the rest.
  std::vector<std::pair<at::Tensor, c10::Stream>> device_constants_;
};

}  // namespace

std::unique_ptr<Program> make_replay(std::shared_ptr<const Artifact> artifact, Plan plan,
                                     Binding binding, Shortcuts shortcuts) {
  return std::make_unique<Replay>(std::move(artifact), std::move(plan), std::move(binding),
                                  std::move(shortcuts));
}

}  // namespace crosswire::detail
