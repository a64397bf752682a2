#include "crosswire/compiler/tracer.h"

#include <ATen/SequenceNumber.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/library.h>

#include <algorithm>

#include "crosswire/compiler/boxed.h"
#include "crosswire/compiler/obstacles.h"
#include "crosswire/compiler/watched.h"

namespace crosswire::detail {
namespace {

// The one key above autograd and autocast that every release leaves free.
constexpr auto kTraceKey = c10::DispatchKey::TESTING_ONLY_GenericMode;

class Tracer;
thread_local Tracer* active_tracer = nullptr;

// Threads that inherit the key, such as autograd's, have no tracer to tell. Whose function started
// them is unknown, so every trace that is under way gives up.
std::atomic<uint64_t> calls_from_other_threads = 0;

class Tracer {
 public:
  explicit Tracer(at::TensorList inputs) : recorder_(inputs) {}

  Trace run(const std::function<Tensors(const Tensors&)>& function, at::TensorList inputs,
            Tensors& outputs) {
    Tensors arguments = inputs.vec();
    for (size_t i = 0; i < inputs.size() && !recorder_.has_given_up(); ++i) {
      if (!inputs[i].defined()) continue;
      arguments[i] = adopt(Watched::stand_in_for(inputs[i], watch_), recorder_.graph().inputs[i]);
    }
    {
      const auto stop = c10::make_scope_exit([&] {
        watch_->armed = false;
        active_tracer = nullptr;
      });
      const c10::impl::IncludeDispatchKeyGuard traced(kTraceKey);
      active_tracer = this;
      resume();
      outputs = function(arguments);
      for (const auto& weak : watched_) {
        if (const auto alive = weak.lock()) static_cast<Watched&>(*alive).check_autograd();
      }
      pause();
    }
    for (at::Tensor& output : outputs) {
      recorder_.graph().outputs.push_back(value_of(output));
      output = real(output);
    }
    check_captured_outputs(outputs);
    return recorder_.finish();
  }

  void intercept(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    pause();
    const auto go_on = c10::make_scope_exit([&] { resume(); });
    const size_t base = stack.size() - op.schema().arguments().size();
    recorder_.give_up(obstacle_in_call(op, c10::ArrayRef(stack).slice(base)));

    Graph::Node node{op};
    node.ambience = recorder_.changed_ambience(kTraceKey);
    node.current_role = recorder_.role_of_changed_current();
    std::vector<Given> given;
    for (size_t i = base; i < stack.size(); ++i) {
      node.operands.push_back(take_operand(op, op.schema().arguments()[i - base], stack[i], given));
    }
    try {
      op.callBoxed(stack);
    } catch (...) {
      // If the function goes on, it has learnt something about the data.
      recorder_.give_up(c10::str("it catches an error from ", op.operator_name()));
      throw;
    }
    for (const Given& argument : given) {
      if (!argument.held.is_same(argument.passed))
        Watched::of(argument.held, *watch_)->follow_original();
    }
    for (size_t i = base; i < stack.size(); ++i) {
      convert_tensors(stack[i], [&](at::Tensor result) {
        node.results.push_back(recorder_.add_value(result));
        return hand_back(std::move(result), node.results.back(), given);
      });
    }
    if (!recorder_.has_given_up()) recorder_.graph().nodes.push_back(std::move(node));
  }

 private:
  struct Given {
    at::Tensor held;    // By the function.
    at::Tensor passed;  // To the operator.
  };

  void resume() {
    autograd_nodes_ = at::sequence_number::peek();
    watch_->armed = true;
  }

  // Accounts for what the function did since the last operator.
  void pause() {
    watch_->armed = false;
    if (at::sequence_number::peek() != autograd_nodes_) {
      recorder_.give_up("it applies a custom autograd function");
    }
    if (torch::autograd::get_current_graph_task_id() != backward_pass_) {
      recorder_.give_up("it runs a backward pass");
    }
    if (calls_from_other_threads != other_calls_) {
      recorder_.give_up("it runs a backward pass, or works in other threads");
    }
    if (const char* obstacle = watch_->obstacle) recorder_.give_up(obstacle);
  }

  at::Tensor adopt(at::Tensor watched, int32_t value) {
    Watched::of(watched, *watch_)->value = value;
    watched_.emplace_back(watched.getIntrusivePtr());
    return watched;
  }

  at::Tensor real(const at::Tensor& tensor) const {
    const Watched* watched = Watched::of(tensor, *watch_);
    return watched && watched->original().defined() ? watched->original() : tensor;
  }

  int32_t value_of(const at::Tensor& tensor) {
    const Watched* watched = Watched::of(tensor, *watch_);
    return watched ? watched->value : recorder_.captured_value(tensor);
  }

  Graph::Operand take_operand(const c10::OperatorHandle& op, const c10::Argument& argument,
                              c10::IValue& value, std::vector<Given>& given) {
    using Kind = Graph::Operand::Kind;
    if (value.isDevice() && value.toDevice().type() == accelerator_type()) {
      // The operator itself reports an index that is out of range.
      const bool exists = value.toDevice().index() < device_count() && device_count() > 0;
      return {.kind = Kind::kDevice,
              .role = exists ? recorder_.role_of_named(value.toDevice()) : Graph::kNone};
    }
    if (!value.isTensor() && !is_tensor_list(value)) {
      return {.literal = value.isList() ? value.deepcopy() : value};
    }
    Graph::Operand operand{.kind = value.isTensor() ? Kind::kTensor : Kind::kTensorList,
                           .literal = value,
                           .written = may_write(op, argument)};
    convert_tensors(operand.literal, [](const at::Tensor&) { return at::Tensor(); });
    convert_tensors(value, [&](const at::Tensor& tensor) {
      operand.values.push_back(value_of(tensor));
      if (!tensor.defined()) return tensor;
      // A write must reach the caller's own tensor, as it may change the sizes. A read goes through
      // the stand-in, so that the function can differentiate with respect to that.
      return given.emplace_back(Given{tensor, operand.written ? real(tensor) : tensor}).passed;
    });
    return operand;
  }

  // An operator may return one of its arguments, and the function must get the same handle back.
  at::Tensor hand_back(at::Tensor result, int32_t value, const std::vector<Given>& given) {
    const auto same = std::ranges::find_if(
        given, [&](const Given& argument) { return argument.passed.is_same(result); });
    if (same == given.end()) {
      if (value == Graph::kNone) return result;
      return adopt(Watched::replace(std::move(result), watch_), value);
    }
    const at::Tensor& handle = same->held;
    if (Watched* watched = Watched::of(handle, *watch_)) {
      watched->value = value;
    } else {
      recorder_.rename_captured(handle, value);
    }
    return handle;
  }

  // We hold such an output too, so we cannot tell whether anything else does.
  void check_captured_outputs(const Tensors& outputs) {
    for (const at::Tensor& output : outputs) {
      if (recorder_.is_captured(output)) {
        recorder_.give_up("it returns a tensor that no operator made");
      }
    }
  }

  Recorder recorder_;
  std::shared_ptr<Watch> watch_ = std::make_shared<Watch>();
  std::vector<c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>> watched_;
  uint64_t autograd_nodes_ = 0;
  uint64_t other_calls_ = calls_from_other_threads;
  int backward_pass_ = torch::autograd::get_current_graph_task_id();
};

void on_operator(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard inside(kTraceKey);
  if (active_tracer) return active_tracer->intercept(op, *stack);
  ++calls_from_other_threads;
  op.callBoxed(stack);
}

}  // namespace

Trace trace_call(const std::function<Tensors(const Tensors&)>& function, at::TensorList inputs,
                 Tensors& outputs) {
  // Never freed, as other threads may dispatch while the process exits.
  [[maybe_unused]] static const auto* const registration = [] {
    auto* library = new torch::Library(torch::Library::IMPL, "_", kTraceKey, __FILE__, __LINE__);
    return &library->fallback(torch::CppFunction::makeFromBoxedFunction<&on_operator>());
  }();
  return Tracer(inputs).run(function, inputs, outputs);
}

bool is_tracing() { return active_tracer != nullptr; }

}  // namespace crosswire::detail
