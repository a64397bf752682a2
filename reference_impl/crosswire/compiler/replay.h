// Runs a graph's operators through the dispatcher, except where a back end has something faster.
#pragma once

#include <map>

#include "crosswire/backend.h"
#include "crosswire/compiler/plan.h"

namespace crosswire::detail {

// Stands for consecutive nodes. Many threads may run it at once.
class Shortcut {
 public:
  virtual ~Shortcut() = default;

  // The node after its last.
  virtual size_t end() const = 0;

  // `slots` has a tensor for each value. It fills those that later nodes read, or else does nothing
  // and says false.
  virtual bool try_run(Tensors& slots) const = 0;
};

// By their first nodes.
using Shortcuts = std::map<size_t, std::unique_ptr<Shortcut>>;

std::unique_ptr<Program> make_replay(std::shared_ptr<const Artifact> artifact, Plan plan,
                                     Binding binding, Shortcuts shortcuts = {});

}  // namespace crosswire::detail
