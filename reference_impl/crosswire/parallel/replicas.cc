#include "crosswire/parallel/replicas.h"

#include <algorithm>
#include <typeinfo>
#include <unordered_map>
#include <unordered_set>

#include "crosswire/capture/captured_step.h"
#include "crosswire/compile_cache.h"
#include "crosswire/plain_tensors.h"
#include "crosswire/seams.h"

namespace crosswire::detail {
namespace {

using torch::nn::Module;

// In the order of Contents::add.
void add_names(const Module& module, const std::string& prefix, std::vector<std::string>& names) {
  for (const auto& item : module.named_parameters(false)) names.push_back(prefix + item.key());
  for (const auto& item : module.named_buffers(false)) names.push_back(prefix + item.key());
  for (const auto& child : module.named_children()) {
    add_names(*child.value(), prefix + child.key() + '.', names);
  }
}

std::shared_ptr<Module> clone_of(const Module& original) {
  try {
    return original.clone();
  } catch (const c10::Error& error) {
    TORCH_CHECK(false, "crosswire: could not clone ", original.name(),
                " to make a replica; derive it from torch::nn::Cloneable, or set the option "
                "make_replica. The cause: ",
                error.what_without_backtrace());
  }
}

}  // namespace

void Replicas::Contents::add(const std::shared_ptr<Module>& module) {
  modules.push_back(module);
  for (auto& item : module->named_parameters(false)) tensors.push_back(std::move(item.value()));
  for (auto& item : module->named_buffers(false)) tensors.push_back(std::move(item.value()));
  for (const auto& child : module->children()) add(child);
}

bool Replicas::Contents::is_same(const Contents& other) const {
  return modules == other.modules &&
         std::ranges::equal(tensors, other.tensors, &at::Tensor::is_same);
}

Replicas::Replicas(std::shared_ptr<Module> original, const ParallelOptions& options)
    : original_(std::move(original)),
      devices_(options.devices ? *options.devices : DeviceList::all()),
      output_device_(rules().output_device(options.output_device, devices_)),
      factory_(options.make_replica),
      captures_(options.capture),
      gradient_bucket_bytes_(options.gradient_bucket_bytes),
      workers_(devices_) {
  TORCH_CHECK_VALUE(original_, "crosswire: expected a module to replicate, got a null pointer");
  // LibTorch stores it at first use, with no lock, and each replica's thread may ask for it.
  std::ignore = original_->name();
}

std::vector<Tensors> Replicas::apply(const std::vector<Tensors>& inputs, const Call& call,
                                     bool is_traceable) {
  const std::scoped_lock lock(mutex_);
  update();
  call_ = &call;
  const bool captures = captures_ && is_traceable && c10::GradMode::is_enabled();
  std::vector<Tensors> outputs(inputs.size());
  workers_.run(inputs.size(), [&](size_t i) {
    Module& module = rules().module_to_run(*original_, *replicas_[i].modules[0]);
    if (Observer* watcher = observer()) watcher->replica_called(*original_, module, i, devices_[i]);
    std::optional<GradientRoute::FirstReplica> first;
    if (i == 0 && inputs.size() > 1) first.emplace(mirror_->route());
    outputs[i] = captures ? step_of(i, module).call(inputs[i]) : call(module, inputs[i]);
  });
  return outputs;
}

const CompiledFunction& Replicas::step_of(size_t replica, Module& module) {
  Contents& own = replicas_[replica];
  std::vector<bool> flags;
  for (const auto& part : own.modules) {
    flags.push_back(part->is_training() && rules().checks(Condition::kTrainingFlags));
  }
  if (const auto known = own.steps.find(flags); known != own.steps.end()) return known->second;
  // A cache of its own, as graphs are bound to one replica's addresses.
  CompiledFunction step([this, &module](const Tensors& part) { return (*call_)(module, part); },
                        {.name = module.name(),
                         .cache = std::make_shared<CompileCache>(),
                         .backend = capturing_backend()});
  return own.steps.emplace(std::move(flags), std::move(step)).first->second;
}

void Replicas::set_frozen(bool frozen) {
  const std::scoped_lock lock(mutex_);
  frozen_ = frozen;
  settled_ = false;
  if (mirror_) mirror_->expire();
  if (spare_mirror_) spare_mirror_->expire();
}

void Replicas::discard() {
  const std::scoped_lock lock(mutex_);
  settled_ = false;
  mirror_.reset();
  replicas_.clear();
  spare_mirror_.reset();
  spare_replicas_.clear();
}

// Leaves the copies that a backward pass still needs as they are. A set that is dropped lives on in
// the graph that holds it.
void Replicas::step_aside() {
  if (!mirror_ || !mirror_->is_in_use()) return;
  std::swap(mirror_, spare_mirror_);
  std::swap(replicas_, spare_replicas_);
  if (mirror_ && mirror_->is_in_use()) mirror_.reset();
}

void Replicas::update() {
  if (!settled_) {
    step_aside();
    Contents now;
    now.add(original_);
    if (!mirror_ || !now.is_same(replicas_[0])) build(std::move(now));
  }
  mirror_->refresh(frozen_);
  settled_ = frozen_;
  // Parents come first, so a child that differs from its parent is set after it.
  for (size_t m = 0; m < replicas_[0].modules.size(); ++m) {
    const bool training = replicas_[0].modules[m]->is_training();
    for (const Contents& replica : replicas_) {
      if (replica.modules[m]->is_training() != training) replica.modules[m]->train(training);
    }
  }
}

void Replicas::build(Contents original) {
  mirror_.reset();
  replicas_ = {std::move(original)};
  std::vector<std::string> names;
  add_names(*original_, "", names);
  // Replicas that are made under inference mode must still be able to train.
  const ModesGuard modes({});
  std::vector<Tensors> copies;
  for (size_t i = 1; i < devices_.size(); ++i) {
    replicas_.push_back(make_replica(names));
    copies.push_back(replicas_.back().tensors);
    // Only the mirror's buffers need room, not a clone for every device on the first.
    for (const at::Tensor& copy : copies.back()) {
      if (is_plain(copy)) copy.set_data(at::empty({0}, copy.options()));
    }
  }
  mirror_.emplace(devices_, std::move(names), replicas_[0].tensors, std::move(copies),
                  gradient_bucket_bytes_);
}

Replicas::Contents Replicas::make_replica(const std::vector<std::string>& names) const {
  const std::shared_ptr<Module> module = factory_ ? factory_() : clone_of(*original_);
  TORCH_CHECK(module, "crosswire: expected make_replica to return a module, got a null pointer");
  Contents replica;
  replica.add(module);
  std::vector<std::string> own_names;
  add_names(*module, "", own_names);
  const auto same_type = [](const Module& a, const Module& b) { return typeid(a) == typeid(b); };
  const auto pointee = [](const auto& pointer) -> const Module& { return *pointer; };
  TORCH_CHECK(own_names == names && std::ranges::equal(replica.modules, replicas_[0].modules,
                                                       same_type, pointee, pointee),
              "crosswire: expected a replica with the modules and tensors of the original ",
              original_->name(), " [", c10::Join(", ", names), "], got a ", module->name(), " [",
              c10::Join(", ", own_names), "]; build both in the same way");

  std::unordered_set<const void*> taken;
  for (const Contents& other : replicas_) {
    for (const at::Tensor& tensor : other.tensors) taken.insert(tensor.unsafeGetTensorImpl());
  }
  std::unordered_map<const void*, size_t> first_mention;
  for (size_t j = 0; j < names.size(); ++j) {
    const size_t first =
        first_mention.try_emplace(replica.tensors[j].unsafeGetTensorImpl(), j).first->second;
    TORCH_CHECK(replicas_[0].tensors[first].is_same(replicas_[0].tensors[j]),
                "crosswire: expected a replica to tie only what the original ties, but it ties ",
                names[first], " to ", names[j]);
    TORCH_CHECK(!taken.contains(replica.tensors[j].unsafeGetTensorImpl()),
                "crosswire: expected each replica of ", original_->name(),
                " to have its own tensors, but ", names[j],
                " is shared; make it anew in reset() or in make_replica");
  }
  return replica;
}

}  // namespace crosswire::detail
