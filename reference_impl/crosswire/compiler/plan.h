// The interpreter's code.
#pragma once

#include <string>
#include <vector>

#include "crosswire/graph.h"

namespace crosswire::detail {

// One for each node of a graph.
struct Step {
  bool constant = false;  // Run once, at loading, and not at each call.
  std::vector<int32_t> last_uses;

  bool operator==(const Step&) const = default;
};

using Plan = std::vector<Step>;

Plan make_plan(const Graph& graph);

std::string encode_plan(const Plan& plan);
// Throws c10::Error if `code` is not a plan for a graph of this size.
Plan decode_plan(const std::string& code, const Graph& graph);

}  // namespace crosswire::detail
