#include "crosswire/compiler/recorder.h"

#include <c10/core/DefaultDtype.h>

#include <algorithm>

#include "crosswire/compiler/obstacles.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

Graph::Ambience current_ambience() {
  const auto keys = c10::impl::tls_local_dispatch_key_set();
  return {Modes::current(), keys.included_, keys.excluded_};
}

}  // namespace

Recorder::Recorder(at::TensorList inputs)
    : trace_{{}, {}, Guards(inputs), {}},
      current_(current_index()),
      reads_of_current_(reads_of_current_device()) {
  graph().ambience = current_ambience();
  graph().default_dtype = c10::get_default_dtype_as_scalartype();
  for (int i = 0; i < device_count(); ++i) streams_.push_back(current_stream(Device(i)));
  for (const at::Tensor& input : inputs) add_input(input);
}

void Recorder::give_up(const std::string& obstacle) {
  if (!has_given_up() && !rules().can_replay(obstacle)) trace_.obstacle = obstacle;
}

int32_t Recorder::add_input(const at::Tensor& tensor) {
  if (tensor.defined()) give_up(obstacle_in_tensor(tensor));
  const bool usable = tensor.defined() && !has_given_up();
  if (usable && !tensor.is_cpu()) {
    const auto number = static_cast<int32_t>(graph().inputs.size());
    role_of(tensor.device(), Graph::Role{Graph::Role::Kind::kOfInput, number});
  }
  offsets_.push_back(usable ? tensor.storage_offset() : -1);
  return graph().inputs.emplace_back(add_value(tensor));
}

int32_t Recorder::add_value(const at::Tensor& tensor) {
  if (tensor.defined()) give_up(obstacle_in_tensor(tensor));
  if (!tensor.defined() || has_given_up()) return Graph::kNone;
  if (!tensor.is_cpu() && current_stream(tensor.device()) != streams_[tensor.device().index()]) {
    give_up("it changes the current stream");
  }
  const auto storage = storages_.try_emplace(tensor.storage().getWeakStorageImpl(),
                                             static_cast<int32_t>(storages_.size()));
  graph().values.push_back({tensor.scalar_type(), tensor.sizes().vec(), tensor.strides().vec(),
                            tensor.is_cpu() ? Graph::kNone : role_of(tensor.device()),
                            storage.first->second, tensor.requires_grad()});
  return static_cast<int32_t>(graph().values.size()) - 1;
}

int32_t Recorder::captured_value(const at::Tensor& tensor) {
  if (!tensor.defined() || has_given_up()) return Graph::kNone;
  const auto [entry, is_new] = captured_.try_emplace(tensor.unsafeGetTensorImpl());
  if (is_new) {
    trace_.guards.add_captured(tensor);
    entry->second = {tensor, add_input(tensor)};
  }
  return entry->second.value;
}

void Recorder::rename_captured(const at::Tensor& tensor, int32_t value) {
  const auto entry = captured_.find(tensor.unsafeGetTensorImpl());
  if (entry != captured_.end()) entry->second.value = value;
}

// A role is found by the device's value, which cannot tell x.device() from a constant that equals
// it. That is safe, as each placement of the inputs is traced anew, and only equal graphs share.
int32_t Recorder::role_of(Device device, std::optional<Graph::Role> as) {
  using Kind = Graph::Role::Kind;
  const auto known = std::ranges::find(trace_.binding, device);
  if (known != trace_.binding.end()) return static_cast<int32_t>(known - trace_.binding.begin());
  if (!as && device.index() == current_) as = {Kind::kCurrent, 0};
  const auto others = std::ranges::count(graph().roles, Kind::kOther, &Graph::Role::kind);
  graph().roles.push_back(as.value_or(Graph::Role{Kind::kOther, static_cast<int32_t>(others)}));
  trace_.binding.push_back(device);
  return static_cast<int32_t>(trace_.binding.size()) - 1;
}

// Any named device may have been worked out from the current one, through an API that we cannot
// watch, such as c10::cuda::current_device().
int32_t Recorder::role_of_named(c10::Device device) {
  names_a_device_ = true;
  return role_of(device.has_index() ? device.index() : current_index());
}

int32_t Recorder::role_of_changed_current() {
  return current_index() == current_ ? Graph::kNone : role_of_named(accelerator_type());
}

std::optional<Graph::Ambience> Recorder::changed_ambience(c10::DispatchKey own_key) {
  if (c10::get_default_dtype_as_scalartype() != graph().default_dtype) {
    give_up("it changes the default dtype");
  }
  Graph::Ambience now = current_ambience();
  now.included = now.included.remove(own_key);
  now.excluded = now.excluded.remove(own_key);
  return now == graph().ambience ? std::nullopt : std::optional(now);
}

bool Recorder::uses_storage_offsets() const {
  return std::ranges::any_of(trace_.graph.nodes, [](const Graph::Node& node) {
    return node.op.operator_name().name.starts_with("aten::as_strided");
  });
}

Trace Recorder::finish() {
  if (std::ranges::any_of(captured_,
                          [](const auto& entry) { return entry.second.tensor.use_count() == 1; })) {
    give_up("it makes a tensor outside the dispatcher: with from_blob, data() or another thread");
  }
  if (current_index() != current_) give_up("it leaves another device current");
  if (current_ambience() != graph().ambience) give_up("it leaves the thread's modes changed");
  const bool has_current_role =
      std::ranges::count(graph().roles, Graph::Role::Kind::kCurrent, &Graph::Role::kind) > 0;
  if (names_a_device_ || has_current_role || reads_of_current_device() != reads_of_current_) {
    trace_.guards.add_current_device(current_);
  }
  if (uses_storage_offsets()) trace_.guards.add_storage_offsets(offsets_);
  if (has_given_up()) trace_.guards.drop_captured();
  return std::move(trace_);
}

}  // namespace crosswire::detail
