#include "harness/case_runner/reference_probe.h"

#include <torch/nn/module.h>

#include <set>

#include "crosswire/compiler/specialisation.h"
#include "crosswire/parallel/workers.h"
#include "crosswire/seams.h"
#include "harness/probes/event_log.h"
#include "harness/probes/operator_watch.h"

namespace crosswire::probes {
namespace {

std::string place(const std::source_location& location) {
  return c10::str(location.file_name(), ':', location.line());
}

// The device that plays a role in this call, or nothing for one that the function names outright.
std::string player_now(const Graph::Role& role, at::TensorList inputs) {
  if (role.kind == Graph::Role::Kind::kOfInput) return inputs[role.number].device().str();
  if (role.kind == Graph::Role::Kind::kOther) return {};
  return c10::Device(accelerator_type(), detail::current_index()).str();
}

class Probe final : public Observer {
 public:
  void guard_failed(const GuardFailure& failure, const std::source_location& function) override {
    emit("reference-guard-failed", {{"function", failure.function},
                                    {"guard", failure.guard},
                                    {"source", failure.source},
                                    {"expected", failure.expected},
                                    {"actual", failure.actual},
                                    {"location", place(function)}});
  }

  void cache_used(std::string_view cache, const Key& key, bool hit,
                  const Key& circumstances) override {
    // What the key holds cannot differ between a write and a hit, and a graph is long.
    nlohmann::json facts = nlohmann::json::object();
    for (const KeyDifference& outside : diff(circumstances, key)) {
      if (outside.left) facts[outside.tag] = *outside.left;
    }
    emit("reference-cache", {{"cache", cache},
                             {"key", key.digest()},
                             {"hit", hit},
                             {"components", key.components().size()},
                             {"circumstances", facts}});
  }

  void replayed(const detail::Specialisation& entry, const std::string& function,
                const std::source_location& location, at::TensorList inputs, const Tensors& outputs,
                const std::string& error) override {
    const Executable& executable = *entry.executable;
    const Graph& graph = executable.artifact->graph;
    for (size_t role = 0; role < graph.roles.size(); ++role) {
      const std::string traced = entry.traced_on[role].str();
      const std::string bound = executable.binding[role].str();
      std::string expected = player_now(graph.roles[role], inputs);
      if (expected.empty()) expected = traced;

      bool misplaced = error.find(bound) != error.npos && error.find("device") != error.npos;
      for (size_t i = 0; i < outputs.size(); ++i) {
        misplaced = misplaced || (outputs[i].defined() && outputs[i].device().str() == bound &&
                                  std::cmp_equal(graph.values[graph.outputs[i]].role, role));
      }
      if (expected == bound || !misplaced) continue;
      const bool of_input = graph.roles[role].kind == Graph::Role::Kind::kOfInput;
      emit("replay-misplaced",
           {{"function", function},
            {"location", place(location)},
            {"key", executable.key.digest()},
            {"source", entry.guards.source_of(of_input ? graph.roles[role].number : -1)},
            {"traced", traced},
            {"bound", bound},
            {"expected", expected},
            {"actual", bound},
            {"failed", !error.empty()},
            {"guards", entry.guards.names()}});
    }
  }

  void replica_called(const torch::nn::Module& original, const torch::nn::Module& called,
                      size_t replica, Device device) override {
    if (&called != &original || replica == 0) return;
    std::set<std::string> devices;
    for (const Tensors& tensors : {original.parameters(), original.buffers()}) {
      for (const at::Tensor& tensor : tensors) devices.insert(tensor.device().str());
    }
    emit("replica-alias", {{"use", "called"},
                           {"attribute", "forward"},
                           {"module", original.name()},
                           {"module_devices", devices},
                           {"replica", replica},
                           {"replica_device", device.str()}});
  }
};

void report_operator(const std::string& op, const std::vector<TensorArgument>& arguments) {
  nlohmann::json event = {{"operator", op}};
  for (const TensorArgument& argument : arguments) {
    event["arguments"].push_back(
        {{"name", argument.name}, {"device", argument.device}, {"dim", argument.dim}});
  }
  if (const auto seat = detail::Workers::seat_of_this_thread()) {
    event["replica"] = seat->replica;
    event["replica_device"] = seat->device.str();
  }
  emit("operator-failed", std::move(event));
}

}  // namespace

void attach_to_reference() {
  static auto* const probe = new Probe;  // Never freed, as threads use it while the process exits.
  set_observer(*probe);
  watch_operators({report_operator, [] { return Site(); },
                   [](int device) {
                     emit("tensor-made", {{"device", device}});
                     return true;
                   }});
}

}  // namespace crosswire::probes
