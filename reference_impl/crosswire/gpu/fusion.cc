#include "crosswire/gpu/fusion.h"

#include <c10/core/DispatchKeySet.h>
#include <c10/util/accumulate.h>

#include <algorithm>

#include "crosswire/gpu/pointwise.h"

namespace crosswire::detail::gpu {
namespace {

// With two operands and a result each, their pointers fit any GPU's 4 KiB of parameters.
constexpr size_t kMaxNodesInKernel = 128;

const Graph::Value& result_of(const Graph& graph, size_t node) {
  return graph.values[graph.nodes[node].results[0]];
}

void append(const Graph& graph, size_t node, Chain& chain) {
  const auto fits = [&](const FusedKernel& kernel) {
    const Graph::Value& first = result_of(graph, kernel.nodes[0]);
    const Graph::Value& next = result_of(graph, node);
    return first.sizes == next.sizes && first.dtype == next.dtype &&
           kernel.nodes.size() < kMaxNodesInKernel;
  };
  if (chain.kernels.empty() || !fits(chain.kernels.back())) {
    chain.kernels.push_back({.name = "fused_" + std::to_string(node),
                             .elements = c10::multiply_integers(result_of(graph, node).sizes)});
  }
  chain.kernels.back().nodes.push_back(node);
  chain.end = node + 1;
}

// For each value, the last node that reads it. Outputs are read after them all.
std::vector<size_t> last_readers(const Graph& graph) {
  std::vector<size_t> readers(graph.values.size());
  const auto note = [&](const std::vector<int32_t>& ids, size_t reader) {
    for (const int32_t id : ids) {
      if (id != Graph::kNone) readers[id] = reader;
    }
  };
  for (size_t n = 0; n < graph.nodes.size(); ++n) {
    for (const Graph::Operand& operand : graph.nodes[n].operands) note(operand.values, n);
  }
  note(graph.outputs, graph.nodes.size());
  return readers;
}

void choose_parameters(const Graph& graph, const std::vector<size_t>& readers,
                       FusedKernel& kernel) {
  std::vector<int32_t> known;
  for (const size_t n : kernel.nodes) {
    for (const Graph::Operand& operand : graph.nodes[n].operands) {
      for (const int32_t id : operand.values) {
        if (std::ranges::count(known, id) == 0) kernel.reads.push_back(known.emplace_back(id));
      }
    }
    const int32_t result = known.emplace_back(graph.nodes[n].results[0]);
    if (readers[result] > kernel.nodes.back()) kernel.writes.push_back(result);
  }
}

// Where element `i` of `lead`, counted in the order of its memory, is in a value that broadcasts.
std::string offset_in(const Graph::Value& value, const Graph::Value& lead) {
  if (value.sizes == lead.sizes && value.strides == lead.strides) return "i";
  std::string offset = "0";
  const size_t missing = lead.sizes.size() - value.sizes.size();
  for (size_t d = 0; d < value.sizes.size(); ++d) {
    if (value.sizes[d] == 1) continue;
    offset += " + i / " + std::to_string(lead.strides[missing + d]) + "ull % " +
              std::to_string(value.sizes[d]) + "ull * " + std::to_string(value.strides[d]) + "ull";
  }
  return offset;
}

std::string kernel_source(const Graph& graph, const FusedKernel& kernel) {
  // A pointwise result is dense, in some order of its dimensions.
  const Graph::Value& lead = graph.values[kernel.writes[0]];
  const std::string format = format_of(lead.dtype);
  std::vector<std::string> parameters;
  std::string body;
  for (const int32_t id : kernel.reads) {
    const std::string n = std::to_string(id);
    parameters.push_back(c10::str("const ", format, "::Stored* __restrict__ p", n));
    body += c10::str("  const T v", n, " = F::load(p", n, '[', offset_in(graph.values[id], lead),
                     "]);\n");
  }
  for (const size_t node : kernel.nodes) {
    body += c10::str("  const T v", std::to_string(graph.nodes[node].results[0]),
                     " = F::load(F::store(", expression_for(graph, graph.nodes[node]), "));\n");
  }
  for (const int32_t id : kernel.writes) {
    const std::string n = std::to_string(id);
    parameters.push_back(c10::str(format, "::Stored* __restrict__ p", n));
    body += c10::str("  p", n, '[', offset_in(graph.values[id], lead), "] = F::store(v", n, ");\n");
  }
  return c10::str("extern \"C\" __global__ void ", kernel.name, '(', c10::Join(", ", parameters),
                  ") {\n  using F = ", format, ";\n  using T = F::T;\n",
                  "  const unsigned long long i = 1ull * blockIdx.x * blockDim.x + threadIdx.x;\n",
                  "  if (i >= ", std::to_string(kernel.elements), "ull) return;\n", body, "}\n");
}

}  // namespace

std::vector<Chain> find_chains(const Graph& graph, const detail::Plan& plan) {
  // A dispatch mode must see every operator.
  if (!c10::default_included_set.isSupersetOf(graph.ambience.included)) return {};
  std::vector<Chain> chains;
  bool open = false;
  for (size_t n = 0; n < graph.nodes.size(); ++n) {
    if (plan[n].constant) continue;
    const bool was_open = std::exchange(open, !expression_for(graph, graph.nodes[n]).empty());
    if (!open) continue;
    const int32_t role = result_of(graph, n).role;
    if (!was_open || chains.back().role != role) chains.push_back({n, n, role});
    append(graph, n, chains.back());
  }
  const std::vector<size_t> readers = last_readers(graph);
  for (Chain& chain : chains) {
    for (FusedKernel& kernel : chain.kernels) choose_parameters(graph, readers, kernel);
    std::erase_if(chain.kernels, [](const FusedKernel& kernel) { return kernel.writes.empty(); });
  }
  std::erase_if(chains, [](const Chain& chain) {
    return chain.kernels.empty() ||
           (chain.kernels.size() == 1 && chain.kernels[0].nodes.size() == 1);
  });
  return chains;
}

std::string source_for(const Graph& graph, const std::vector<Chain>& chains, int32_t role) {
  std::string source;
  for (const Chain& chain : chains) {
    if (chain.role != role) continue;
    for (const FusedKernel& kernel : chain.kernels) source += kernel_source(graph, kernel);
  }
  return source.empty() ? source : kPrelude + source;
}

}  // namespace crosswire::detail::gpu
