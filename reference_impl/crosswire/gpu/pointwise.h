// The operators that can be fused, as CUDA C++.
#pragma once

#include <string>

#include "crosswire/graph.h"

namespace crosswire::detail::gpu {

// Has the functions that expressions and conversions use.
extern const char* const kPrelude;

// The node's result, before it is rounded to its dtype, from variables named v0, v1... after the
// values, of the type T. Empty if the node cannot be fused.
std::string expression_for(const Graph& graph, const Graph::Node& node);

// The prelude's structure for a dtype. It has the types Stored and T, and load and store between.
const char* format_of(c10::ScalarType dtype);

}  // namespace crosswire::detail::gpu
