// Finds a graph's chains of pointwise operators, and writes their kernels. It needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "crosswire/compiler/plan.h"

namespace crosswire::detail::gpu {

inline constexpr unsigned kThreadsPerBlock = 256;

// Consecutive nodes whose results have one shape and dtype. A thread computes one element of each.
struct FusedKernel {
  std::string name;
  std::vector<size_t> nodes = {};
  std::vector<int32_t> reads = {};   // Values. These are its first parameters,
  std::vector<int32_t> writes = {};  // and these are the rest.
  int64_t elements = 0;
};

// Consecutive kernels on one device.
struct Chain {
  size_t begin;
  size_t end;
  int32_t role;
  std::vector<FusedKernel> kernels = {};
};

// Leaves out a lone operator, which is a single kernel already.
std::vector<Chain> find_chains(const Graph& graph, const detail::Plan& plan);

// The kernels of every chain in this role. Empty if there are none.
std::string source_for(const Graph& graph, const std::vector<Chain>& chains, int32_t role);

}  // namespace crosswire::detail::gpu
