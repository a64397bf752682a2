#include "crosswire/compile.h"

#include <list>
#include <mutex>

#include "crosswire/compiler/specialisation.h"
#include "crosswire/compiler/tracer.h"
#include "crosswire/seams.h"

namespace crosswire {

using detail::Specialisation;

class CompiledFunction::State {
 public:
  State(Function function, CompileOptions options, std::source_location location)
      : function_(std::move(function)), options_(std::move(options)), location_(location) {
    TORCH_CHECK_VALUE(function_, "crosswire::compile: expected a function, got an empty one");
    if (!options_.cache) options_.cache = CompileCache::global();
    if (!options_.backend) options_.backend = gpu_backend() ? gpu_backend() : interpreter();
  }

  const Specialisation* find(at::TensorList inputs) const {
    const auto thread = detail::ThreadPrint::now();
    const Specialisation* entry = first_;
    while (entry && !entry->guards.surely_pass(thread, inputs)) entry = entry->next;
    if (entry) return entry;
    entry = first_;
    while (entry && !entry->guards.pass(inputs)) entry = entry->next;
    return entry;
  }

  Tensors call(at::TensorList inputs) {
    // Inside another function's trace, this one becomes a part of it.
    if (detail::is_tracing()) return function_(inputs.vec());
    const Specialisation* entry = find(inputs);
    if (!entry) {
      std::unique_lock turn(tracing_);
      entry = find(inputs);  // Another thread may have been first.
      if (!entry) return miss(inputs, std::move(turn));
    }
    return entry->eager ? function_(inputs.vec()) : replay(*entry, inputs);
  }

  CompileStats stats() const {
    const std::scoped_lock lock(counting_);
    return stats_;
  }

 private:
  // Callbacks run with no lock held, so they may call the function themselves.
  Tensors miss(at::TensorList inputs, std::unique_lock<std::mutex> turn) {
    std::vector<GuardFailure> failures;
    for (const Specialisation& entry : entries_) {
      std::ranges::move(entry.guards.failures(inputs), std::back_inserter(failures));
    }
    const bool full = entries_.size() >= options_.max_traces;
    Tensors outputs;
    std::string obstacle;
    if (!full) {
      obstacle = specialise(inputs, outputs);
    } else if (!std::exchange(told_of_limit_, true)) {
      obstacle = c10::str("it has been traced ", entries_.size(), " times, which is max_traces");
    }
    turn.unlock();
    for (GuardFailure& failure : failures) {
      failure.function = options_.name;
      if (Observer* watcher = observer()) watcher->guard_failed(failure, location_);
      if (options_.on_guard_failure) options_.on_guard_failure(failure);
    }
    if (!obstacle.empty()) report_fallback(obstacle);
    return full ? function_(inputs.vec()) : outputs;
  }

  std::string specialise(at::TensorList inputs, Tensors& outputs) {
    detail::Trace trace = detail::trace_call(function_, inputs, outputs);
    CompileCache::Found found;
    try {
      if (trace.obstacle.empty()) {
        found =
            options_.cache->find_or_make(std::move(trace.graph), trace.binding, options_.backend);
      }
    } catch (const c10::Error& error) {  // The call has had its effects, so its result must stand.
      trace.obstacle = c10::str("the back end failed: ", error.what_without_backtrace());
    } catch (const std::exception& error) {
      trace.obstacle = c10::str("the back end failed: ", error.what());
    }
    auto& link = entries_.empty() ? first_ : entries_.back().next;
    Specialisation& entry = entries_.emplace_back(std::move(trace.guards));
    entry.traced_on = std::move(trace.binding);
    entry.executable = found.executable;
    entry.eager = !found.executable;
    link = &entry;

    const std::scoped_lock lock(counting_);
    ++stats_.traces;
    stats_.compiles += found.compiled ? 1 : 0;
    stats_.disk_hits += found.read_from_disk ? 1 : 0;
    stats_.bindings += found.bound ? 1 : 0;
    return trace.obstacle;
  }

  Tensors replay(const Specialisation& entry, at::TensorList inputs) {
    Tensors with_captured;
    if (entry.guards.has_captured()) {
      with_captured = inputs.vec();
      if (!entry.guards.append_captured(with_captured)) return call(inputs);
    }
    const at::TensorList all = entry.guards.has_captured() ? with_captured : inputs;
    const auto tell_observer = [&](const Tensors& outputs, const char* error) {
      Observer* watcher = observer();
      if (!watcher) return;
      watcher->replayed({entry, options_.name, location_, all, outputs, error, [&] {
                           Tensors copies;
                           for (const at::Tensor& input : inputs) {
                             copies.push_back(input.defined() ? input.clone() : input);
                           }
                           return function_(copies);
                         }});
    };
    try {
      Tensors outputs = entry.executable->program->run(all);
      tell_observer(outputs, "");
      return outputs;
    } catch (const DataDependentShape& error) {
      if (!entry.eager.exchange(true)) report_fallback(error.what());
      TORCH_CHECK(entry.executable->artifact->graph.is_repeatable(),
                  "crosswire::compile: ", options_.name, " stopped halfway, as ", error.what(),
                  ". It may have written to its inputs or drawn random numbers, so it was not run "
                  "again. Later calls run eagerly.");
      return function_(inputs.vec());
    } catch (const std::exception& error) {
      tell_observer({}, error.what());
      throw;
    }
  }

  void report_fallback(const std::string& reason) {
    {
      const std::scoped_lock lock(counting_);
      stats_.fallbacks.push_back(reason);
    }
    if (options_.on_fallback) return options_.on_fallback(reason);
    TORCH_WARN("crosswire::compile: ", options_.name, " at ", location_.file_name(), ':',
               location_.line(), " runs eagerly, as ", reason);
  }

  Function function_;
  CompileOptions options_;
  std::source_location location_;

  std::atomic<const Specialisation*> first_ = nullptr;
  std::mutex tracing_;
  std::list<Specialisation> entries_;
  bool told_of_limit_ = false;
  mutable std::mutex counting_;
  CompileStats stats_;
};

CompiledFunction::CompiledFunction(Function function, CompileOptions options,
                                   std::source_location location)
    : state_(std::make_shared<State>(std::move(function), std::move(options), location)) {}

Tensors CompiledFunction::call(at::TensorList inputs) const { return state_->call(inputs); }

bool CompiledFunction::is_compiled_for(at::TensorList inputs) const {
  const Specialisation* entry = state_->find(inputs);
  return entry && !entry->eager;
}

CompiledFunction::Keys CompiledFunction::keys_for(at::TensorList inputs) const {
  const Specialisation* entry = state_->find(inputs);
  TORCH_CHECK(entry && entry->executable,
              "crosswire::compile: expected inputs that have been compiled for; call the function "
              "with them first, and see stats().fallbacks");
  return {entry->executable->artifact->key, entry->executable->key};
}

CompileStats CompiledFunction::stats() const { return state_->stats(); }

}  // namespace crosswire
