#include "crosswire/compiler/plan.h"

#include <algorithm>
#include <array>
#include <sstream>

namespace crosswire::detail {
namespace {

// A list of what is safe, since operators with hidden state do not declare it.
constexpr auto kFoldable = std::to_array<std::string_view>(
    {"aten::arange",        "aten::empty",    "aten::expand",    "aten::eye",  "aten::fill_",
     "aten::full",          "aten::linspace", "aten::logspace",  "aten::ones", "aten::reshape",
     "aten::scalar_tensor", "aten::select",   "aten::slice",     "aten::t",    "aten::to",
     "aten::tril",          "aten::triu",     "aten::unsqueeze", "aten::view", "aten::zero_",
     "aten::zeros"});

template <class Visit>
void each_use(const Graph::Node& node, const Visit& visit) {
  for (const Graph::Operand& operand : node.operands) {
    for (const int32_t id : operand.values) {
      if (id != Graph::kNone) visit(id, operand.written);
    }
  }
}

bool could_fold(const Graph::Node& node) {
  return node.is_aten() && !node.op.hasTag(at::Tag::nondeterministic_seeded) &&
         (node.op.hasTag(at::Tag::pointwise) ||
          std::ranges::find(kFoldable, node.op.operator_name().name) != kFoldable.end());
}

// A constant is shared by all calls, so its storage must hold the same bytes at every read that
// stays in the call, and must never reach the caller. Each pass can only unfold nodes.
void mark_constants(const Graph& graph, Plan& plan) {
  std::vector<bool> varies(graph.values.size());  // By storage.
  const auto storage = [&](int32_t id) { return static_cast<size_t>(graph.values[id].storage); };
  for (const auto* ids : {&graph.inputs, &graph.outputs}) {
    for (const int32_t id : *ids) {
      if (id != Graph::kNone) varies[storage(id)] = true;
    }
  }
  for (size_t n = 0; n < plan.size(); ++n) plan[n].constant = could_fold(graph.nodes[n]);

  for (bool changed = true; std::exchange(changed, false);) {
    std::vector<bool> known(graph.values.size());         // By value.
    std::vector<bool> read_in_call(graph.values.size());  // By storage.
    const auto vary = [&](int32_t id) {
      changed = changed || !varies[storage(id)];
      varies[storage(id)] = true;
    };
    for (size_t n = 0; n < plan.size(); ++n) {
      const Graph::Node& node = graph.nodes[n];
      bool& constant = plan[n].constant;
      each_use(node, [&](int32_t id, bool written) {
        if (written && read_in_call[storage(id)]) vary(id);
        constant = constant && known[id] && !varies[storage(id)];
      });
      for (const int32_t id : node.results) {
        constant = constant && id != Graph::kNone && !varies[storage(id)];
      }
      each_use(node, [&](int32_t id, bool written) {
        if (!constant && written) vary(id);
        if (!constant) read_in_call[storage(id)] = true;
      });
      for (const int32_t id : node.results) {
        if (id != Graph::kNone) known[id] = constant;
      }
    }
  }
}

// Constants that a call reads stay for good. Those that only fed other constants go at loading.
void mark_last_uses(const Graph& graph, Plan& plan) {
  std::vector<bool> needed_later(graph.values.size());
  for (const int32_t id : graph.outputs) {
    if (id != Graph::kNone) needed_later[id] = true;
  }
  for (const bool constants : {false, true}) {
    for (size_t n = plan.size(); n-- > 0;) {
      if (plan[n].constant != constants) continue;
      const auto note = [&](int32_t id, bool = false) {
        if (id == Graph::kNone || needed_later[id]) return;
        needed_later[id] = true;
        plan[n].last_uses.push_back(id);
      };
      each_use(graph.nodes[n], note);
      std::ranges::for_each(graph.nodes[n].results, note);
    }
  }
}

}  // namespace

Plan make_plan(const Graph& graph) {
  Plan plan(graph.nodes.size());
  mark_constants(graph, plan);
  mark_last_uses(graph, plan);
  return plan;
}

std::string encode_plan(const Plan& plan) {
  std::string code;
  for (const Step& step : plan) {
    code += step.constant ? "once" : "each";
    for (const int32_t id : step.last_uses) code += ' ' + std::to_string(id);
    code += '\n';
  }
  return code;
}

Plan decode_plan(const std::string& code, const Graph& graph) {
  Plan plan;
  std::istringstream lines(code);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string when;
    words >> when;
    plan.push_back({when == "once", {}});
    for (int32_t id = 0; words >> id && id >= 0 && id < std::ssize(graph.values);) {
      plan.back().last_uses.push_back(id);
    }
  }
  TORCH_CHECK(plan.size() == graph.nodes.size() && encode_plan(plan) == code,
              "crosswire: expected the interpreter's code for a graph of ", graph.nodes.size(),
              " nodes, got something else; delete the disk cache");
  return plan;
}

}  // namespace crosswire::detail
