#pragma once

#include "cases/reference/_checks.h"
#include "crosswire/backend.h"

namespace crosswire::cases {

// The interpreter, on devices that are as alike as the test says.
struct TypedBackend final : Backend {
  explicit TypedBackend(int kinds) : types(kinds) {}

  std::string name() const override { return c10::str(types, " types"); }
  std::string architecture(Device device) const override {
    return c10::str("type ", device.index() % types);
  }
  std::string compile(const Graph& graph, const std::vector<std::string>& targets) const override {
    built_for = targets.at(0);
    return interpreter()->compile(graph, targets);
  }
  std::unique_ptr<Program> load(std::shared_ptr<const Artifact> artifact,
                                const Binding& binding) const override {
    const std::string target = architecture(binding.at(0));
    if (binding[0].index() < types && built_for != target) {
      ADD_FAILURE() << "code for " << built_for << " was loaded on " << target;
    }
    loaded_on.push_back(binding[0]);
    return interpreter()->load(std::move(artifact), binding);
  }

  int types;
  mutable std::string built_for;
  mutable std::vector<Device> loaded_on;
};

}  // namespace crosswire::cases
