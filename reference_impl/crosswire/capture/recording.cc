#include "crosswire/capture/recording.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/StreamGuard.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/csrc/autograd/saved_variable.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <mutex>

#include "crosswire/compat.h"
#include "crosswire/parallel/gradient_route.h"
#include "crosswire/plain_tensors.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

// On the same memory, with a version of its own.
at::Tensor untracked(const at::Tensor& tensor) {
  return untracked_alias(tensor, tensor.sizes(), tensor.strides());
}

// Like autograd's own, but any tensor may be undefined or need no gradient. It frees nothing.
Tensors differentiate(const Tensors& outputs, const Tensors& gradients, const Tensors& leaves,
                      bool create_graph) {
  Tensors roots, seeds, wanted;  // NOLINT(readability-isolate-declaration)
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (!gradients[k].defined() || !outputs[k].defined() || !outputs[k].requires_grad()) continue;
    roots.push_back(outputs[k]);
    seeds.push_back(gradients[k]);
  }
  const auto is_wanted = [](const at::Tensor& leaf) {
    return leaf.defined() && leaf.requires_grad();
  };
  std::ranges::copy_if(leaves, std::back_inserter(wanted), is_wanted);
  Tensors results(leaves.size());
  if (roots.empty()) return results;
  const Tensors found = torch::autograd::grad(roots, wanted, seeds, /*retain_graph=*/true,
                                              create_graph, /*allow_unused=*/true);
  auto next = found.begin();
  for (size_t j = 0; j < leaves.size(); ++j) {
    if (is_wanted(leaves[j])) results[j] = *next++;
  }
  return results;
}

}  // namespace

// One replay of the forward pass. It lives as long as a backward pass can need it.
struct Recording::Call {
  std::shared_ptr<Recording> recording;
  Tensors inputs;
  std::vector<c10::Storage> storages;  // Theirs, even after set_data.
  std::vector<int64_t> versions;

  std::vector<size_t> changed_inputs() const {
    std::vector<size_t> changed;
    for (size_t j = 0; j < inputs.size() && rules().checks(Condition::kVersions); ++j) {
      if (inputs[j]._version() != versions[j]) changed.push_back(j);
    }
    return changed;
  }
};

// Replays a stage of the backward pass after the first. Autograd runs it once the buckets of the
// stage before have left. Its inputs, and its last outputs, are the gradients that the pass began
// with. They are undefined if it ran kernel by kernel.
class Recording::LaterStage final : public torch::autograd::Node {
 public:
  LaterStage(torch::autograd::edge_list&& edges, std::shared_ptr<Call> call, size_t stage)
      : Node(UINT64_MAX - 1, std::move(edges)), call_(std::move(call)), stage_(stage) {}

  // Each output's edge to the second stage, if there is one. `edges` are those of all the inputs.
  static torch::autograd::edge_list chain(const torch::autograd::edge_list& edges,
                                          const std::shared_ptr<Call>& call) {
    const BackwardGraphs& graphs = call->recording->backward_;
    const Tensors& gradients = call->recording->output_gradients_;
    torch::autograd::edge_list next(gradients.size());
    for (size_t stage = graphs.stages() - 1; stage > 0; --stage) {
      torch::autograd::edge_list own(edges.size());
      for (size_t j = 0; j < edges.size(); ++j) {
        if (graphs.gives(stage, j)) own[j] = edges[j];
      }
      own.insert(own.end(), next.begin(), next.end());
      const compat::NodePointer node = compat::make_node<LaterStage>(std::move(own), call, stage);
      for (size_t k = 0; k < gradients.size(); ++k) {
        if (gradients[k].defined()) {
          next[k] = {node, node->add_input_metadata(gradients[k])};
        } else {
          node->add_input_metadata(Node::undefined_input());
        }
      }
    }
    return next;
  }

  std::string name() const override { return "crosswire::CapturedStage"; }

  void release_variables() override {
    const std::scoped_lock lock(mutex_);
    call_.reset();
  }

 protected:
  Tensors apply(Tensors&& gradients) override {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::none_of(gradients, &at::Tensor::defined)) return Tensors(num_outputs());
    TORCH_CHECK(call_, torch::autograd::ERR_BACKWARD_TWICE);
    return call_->recording->replay_backward(stage_, gradients);
  }

 private:
  std::shared_ptr<Call> call_;
  size_t stage_;
};

// Stands for the private autograd graph from `leaves` to `outputs`, in the caller's graph. After
// the leaves' edges it may have some to a later stage.
class Recording::Backward final : public torch::autograd::Node {
 public:
  Backward(torch::autograd::edge_list&& edges, std::shared_ptr<Call> call, Tensors leaves,
           Tensors outputs)
      : Node(std::move(edges)),
        call_(std::move(call)),
        leaves_(std::move(leaves)),
        outputs_(std::move(outputs)) {}

  // Copies of `outputs`, whose gradients go along `edges`.
  static Tensors publish(torch::autograd::edge_list edges, std::shared_ptr<Call> call,
                         Tensors leaves, const Tensors& outputs) {
    const compat::NodePointer node =
        compat::make_node<Backward>(std::move(edges), std::move(call), std::move(leaves), outputs);
    const c10::AutoGradMode no_history(false);
    Tensors copies;
    for (const at::Tensor& output : outputs) {
      const at::Tensor& copy = copies.emplace_back(output.defined() ? output.clone() : output);
      if (output.defined() && output.requires_grad()) {
        torch::autograd::impl::set_gradient_edge(copy, {node, node->add_input_metadata(copy)});
      } else {
        node->add_input_metadata(Node::undefined_input());
      }
    }
    return copies;
  }

  std::string name() const override { return "crosswire::CapturedBackward"; }

  void release_variables() override {
    const std::scoped_lock lock(mutex_);
    leaves_.clear();
    outputs_.clear();
    call_.reset();
  }

 protected:
  Tensors apply(Tensors&& gradients) override {
    const std::scoped_lock lock(mutex_);
    TORCH_CHECK(call_, torch::autograd::ERR_BACKWARD_TWICE);
    Recording& recording = *call_->recording;
    const std::vector<size_t> changed = call_->changed_inputs();
    const bool is_first_order = leaves_.size() == recording.leaves_.size();
    if (is_first_order && changed.empty() && recording.is_captured_backward(gradients)) {
      return recording.replay_backward(0, gradients);
    }

    // Autograd then objects to a changed input if, and only if, it saved that one.
    const auto shift_versions = [&](int64_t by) {
      for (const size_t j : changed) {
        c10::VariableVersion version = torch::autograd::impl::version_counter(leaves_[j]);
        version.set_version(version.current_version() + by);
      }
    };
    shift_versions(1);
    const auto restore = c10::make_scope_exit([&] { shift_versions(-1); });
    Tensors results = apply_eagerly(std::move(gradients), recording.own_stream_);
    results.resize(num_outputs());
    return results;
  }

 private:
  Tensors apply_eagerly(Tensors gradients, c10::Stream own) {
    const bool create_graph = c10::GradMode::is_enabled();
    torch::autograd::edge_list edges = next_edges();
    edges.resize(leaves_.size());
    Tensors leaves = leaves_;
    for (at::Tensor& gradient : gradients) {
      if (!create_graph) break;
      const bool has_history = gradient.defined() && gradient.requires_grad();
      edges.push_back(has_history ? torch::autograd::impl::gradient_edge(gradient)
                                  : torch::autograd::Edge());
      if (has_history) gradient = gradient.detach().requires_grad_();
      leaves.push_back(gradient);
    }
    // The private graph's nodes run on the stream that they were made on.
    const c10::Stream callers = current_stream(own.device());
    order_streams(callers, own);
    Tensors results = [&] {
      const c10::StreamGuard current(own);
      return differentiate(outputs_, gradients, leaves_, create_graph);
    }();
    order_streams(own, callers);
    for (const at::Tensor& result : results) {
      if (result.defined()) note_use_on(callers, result);
    }
    if (!create_graph) return results;
    return publish(std::move(edges), call_, std::move(leaves), results);
  }

  std::shared_ptr<Call> call_;
  Tensors leaves_;
  Tensors outputs_;
};

// The owner's context and deleter are how an allocator knows a block, but only the owner frees it.
at::Tensor Recording::Loans::of(const at::Tensor& tensor) {
  c10::Storage& loan = storages_[tensor.storage().unsafeGetStorageImpl()];
  if (!loan) {
    const c10::DataPtr& data = tensor.storage().data_ptr();
    loan = c10::Storage({}, tensor.storage().nbytes(),
                        {data.get(), data.get_context(), data.get_deleter(), data.device()});
  }
  at::Tensor alias = untracked(tensor);
  alias.unsafeGetTensorImpl()->set_storage_keep_dtype(loan);
  return alias;
}

bool Recording::Loans::has(const at::Tensor& tensor) const {
  return storages_.contains(tensor.storage().unsafeGetStorageImpl());
}

Recording::Loans::~Loans() {
  for (auto& [owner, loan] : storages_) {
    if (loan) loan.mutable_data_ptr().release_context();
  }
}

Recording::Recording(const StepFunction& function, const Tensors& inputs, Addresses addresses,
                     const std::vector<bool>& differentiated)
    : addresses_(std::move(addresses)),
      own_stream_(c10::impl::VirtualGuardImpl(accelerator_type())
                      .getStreamFromGlobalPool(inputs[0].device())),
      last_stream_(current_stream(inputs[0].device())),
      settings_(compat::kernel_settings()) {
  // PyTorch allows one capture at a time in a process.
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  order_streams(last_stream_, own_stream_);
  const c10::StreamGuard current(own_stream_);
  forward_->begin(nullptr);
  try {
    capture_forward(function, inputs);
  } catch (...) {
    forward_->abandon();
    throw;
  }
  forward_->end();
  capture_backward(inputs, differentiated);
  order_streams(own_stream_, last_stream_);
}

void Recording::capture_forward(const StepFunction& function, const Tensors& inputs) {
  Tensors arguments;
  for (size_t j = 0; j < inputs.size(); ++j) {
    const at::Tensor& input = inputs[j];
    const at::Tensor& leaf = leaves_.emplace_back(
        addresses_[j] ? loans_.of(input)
                      : at::empty_strided(input.sizes(), input.strides(), input.options()));
    leaf.set_requires_grad(input.requires_grad());
    // Autocast casts a leaf once, and anything else at each use.
    arguments.push_back(input.is_leaf() ? leaf : leaf.alias());
  }
  outputs_ = function(arguments);
  for (size_t j = 0; j < inputs.size(); ++j) {
    if (leaves_[j]._version() != 0) written_.push_back(j);
  }
}

void Recording::capture_backward(const Tensors& inputs, const std::vector<bool>& differentiated) {
  const ModesGuard as_in_backward({.grad = false});
  const auto work = [&] {
    for (size_t k = 0; k < outputs_.size(); ++k) {
      output_gradients_.push_back(differentiated.at(k) ? at::empty_like(outputs_[k])
                                                       : at::Tensor());
    }
    return differentiate(outputs_, output_gradients_, leaves_, false);
  };
  backward_.capture(work, leaves_, inputs, *forward_);
}

bool Recording::is_at_addresses_of(const Tensors& inputs) const {
  for (size_t j = 0; j < inputs.size() && rules().checks(Condition::kAddresses); ++j) {
    // A copy would miss what the function writes through another input.
    if (addresses_[j] ? !addresses_[j]->holds(inputs[j]) : loans_.has(inputs[j])) return false;
  }
  return true;
}

Tensors Recording::replay(const Tensors& inputs) {
  // The caller cannot know that two calls share the graphs' memory.
  const c10::Stream stream = current_stream(own_stream_.device());
  const c10::Stream before = std::exchange(last_stream_, stream);
  if (before != stream && rules().makes(Wait::kForCapturedMemory)) order_streams(before, stream);
  {
    const c10::AutoGradMode no_history(false);
    for (size_t j = 0; j < inputs.size(); ++j) {
      if (!addresses_[j]) untracked(leaves_[j]).copy_(inputs[j]);
    }
  }
  forward_->replay();
  for (const size_t j : written_) torch::autograd::impl::bump_version(inputs[j]);

  const auto call = std::make_shared<Call>(Call{shared_from_this(), inputs, {}, {}});
  for (const at::Tensor& input : inputs) {
    call->storages.push_back(input.storage());
    call->versions.push_back(input._version());
  }
  pending_ = call;
  torch::autograd::edge_list edges = GradientRoute::edges_to(inputs);
  std::ranges::copy(LaterStage::chain(edges, call), std::back_inserter(edges));
  return Backward::publish(std::move(edges), call, leaves_, outputs_);
}

bool Recording::is_captured_backward(const Tensors& gradients) const {
  const auto is_alike = [](const at::Tensor& given, const at::Tensor& captured) {
    return captured.defined() ? is_ordinary(given) : !given.defined();
  };
  return !rules().checks(Condition::kKindOfBackward) ||
         (Modes::current() == Modes{.grad = false} && compat::kernel_settings() == settings_ &&
          std::ranges::equal(gradients, output_gradients_, is_alike));
}

Tensors Recording::replay_backward(size_t stage, const Tensors& gradients) {
  const std::scoped_lock lock(backward_mutex_);
  const c10::AutoGradMode no_history(false);
  const int pass = torch::autograd::get_current_graph_task_id();
  // Another thread's pass, or a hook's, overwrites what the earlier stages left for this one.
  const bool was_interrupted = std::exchange(replaying_for_, pass) != pass;
  if (stage == 0 || (was_interrupted && rules().checks(Condition::kSameBackward))) {
    for (size_t k = 0; k < gradients.size(); ++k) {
      if (output_gradients_[k].defined()) output_gradients_[k].copy_(gradients[k]);
    }
    for (size_t earlier = 0; earlier < stage; ++earlier) backward_.replay(earlier);
  }
  Tensors results = backward_.replay(stage);
  results.insert(results.end(), gradients.begin(), gradients.end());
  return results;
}

}  // namespace crosswire::detail
