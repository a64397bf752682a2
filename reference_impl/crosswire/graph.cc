#include "crosswire/graph.h"

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>

namespace crosswire {
namespace {

std::string role_text(const Graph& graph, int32_t role) {
  return role == Graph::kNone ? "the CPU" : graph.roles[role].name();
}

std::string definition(const Graph& graph, int32_t id) {
  if (id == Graph::kNone) return "undefined";
  const Graph::Value& value = graph.values[id];
  return c10::str('%', id, ' ', value.dtype, c10::IntArrayRef(value.sizes), " strides ",
                  c10::IntArrayRef(value.strides), " in $", value.storage, " on ",
                  role_text(graph, value.role), value.requires_grad ? " with grad" : "");
}

std::string uses(const std::vector<int32_t>& ids) {
  std::vector<std::string> names;
  for (const int32_t id : ids) names.push_back(id == Graph::kNone ? "None" : c10::str('%', id));
  return c10::Join(", ", names);
}

// Literals that print alike share an executable, so 1 and 1.0, or 0.0 and -0.0, must not.
std::string literal_text(const c10::IValue& literal) {
  std::ostringstream out;
  out << std::showpoint << std::setprecision(std::numeric_limits<double>::max_digits10);
  if (literal.isDouble()) {
    out << literal.toDouble();
  } else if (literal.isComplexDouble()) {
    out << std::complex<double>(literal.toComplexDouble());
  } else if (literal.isString()) {
    out << std::quoted(literal.toStringRef());
  } else if (literal.isList()) {
    std::vector<std::string> items;
    for (const c10::IValue& item : literal.toListRef()) items.push_back(literal_text(item));
    out << '[' << c10::Join(", ", items) << ']';
  } else {
    out << literal;
  }
  return out.str();
}

std::string operand_text(const Graph& graph, const Graph::Operand& operand) {
  switch (operand.kind) {
    case Graph::Operand::Kind::kDevice:
      return role_text(graph, operand.role);
    case Graph::Operand::Kind::kTensor:
      return uses(operand.values);
    case Graph::Operand::Kind::kTensorList:
      return '[' + uses(operand.values) + ']';
    default:
      return literal_text(operand.literal);
  }
}

std::string ambience_text(Graph::Ambience ambience) {
  return c10::str(ambience.modes.str(), " keys=+", ambience.included.raw_repr(), "/-",
                  ambience.excluded.raw_repr());
}

std::string node_text(const Graph& graph, const Graph::Node& node) {
  std::vector<std::string> operands;
  std::vector<std::string> results;
  for (const auto& operand : node.operands) operands.push_back(operand_text(graph, operand));
  for (const int32_t id : node.results) results.push_back(definition(graph, id));
  std::string text = c10::str(node.op.operator_name(), '(', c10::Join(", ", operands), ") -> ",
                              c10::Join("; ", results));
  if (node.ambience) text += " under " + ambience_text(*node.ambience);
  if (node.current_role != Graph::kNone) text += " with " + role_text(graph, node.current_role);
  return text;
}

}  // namespace

std::string Graph::Role::name() const {
  if (kind == Kind::kCurrent) return "the current device";
  return (kind == Kind::kOfInput ? "the device of input " : "other device ") +
         std::to_string(number);
}

void Graph::describe(Key& key) const {
  key.add("modes", c10::str(ambience_text(ambience), " default=", default_dtype));
  for (size_t i = 0; i < inputs.size(); ++i) {
    key.add(c10::str("input ", i), definition(*this, inputs[i]));
  }
  for (size_t i = 0; i < nodes.size(); ++i)
    key.add(c10::str("node ", i), node_text(*this, nodes[i]));
  key.add("outputs", uses(outputs));
}

bool Graph::is_repeatable() const {
  std::set<int32_t> callers;
  for (const int32_t id : inputs) {
    if (id != kNone) callers.insert(values[id].storage);
  }
  const auto changes_an_input = [&](const Operand& operand) {
    return operand.written && std::ranges::any_of(operand.values, [&](int32_t id) {
             return id != kNone && callers.contains(values[id].storage);
           });
  };
  return std::ranges::none_of(nodes, [&](const Node& node) {
    return node.op.hasTag(at::Tag::nondeterministic_seeded) ||
           std::ranges::any_of(node.operands, changes_an_input);
  });
}

}  // namespace crosswire
