#include "crosswire/gpu/pointwise.h"

#include <algorithm>
#include <bit>
#include <map>

namespace crosswire::detail::gpu {
namespace {

// $N is operand N. Each follows ATen's own kernel, in how it rounds and in what it does with NaN.
const std::map<std::string_view, std::string_view>& formulas() {
  static const auto* const table = new std::map<std::string_view, std::string_view>{
      {"aten::abs", "fabs($0)"},
      {"aten::add.Scalar", "fma($2, $1, $0)"},
      {"aten::add.Tensor", "fma($2, $1, $0)"},
      {"aten::cos", "cos($0)"},
      {"aten::div.Scalar", "$0 * (T(1) / $1)"},
      {"aten::div.Tensor", "$0 / $1"},
      {"aten::erf", "erf($0)"},
      {"aten::exp", "exp($0)"},
      {"aten::expm1", "expm1($0)"},
      {"aten::gelu", "$0 * T(0.5) * (T(1) + erf($0 * T(0.70710678118654752440)))"},
      {"aten::log", "log($0)"},
      {"aten::log1p", "log1p($0)"},
      {"aten::maximum", "($0 != $0 ? $0 : $1 != $1 ? $1 : fmax($0, $1))"},
      {"aten::minimum", "($0 != $0 ? $0 : $1 != $1 ? $1 : fmin($0, $1))"},
      {"aten::mul.Scalar", "$0 * $1"},
      {"aten::mul.Tensor", "$0 * $1"},
      {"aten::neg", "-$0"},
      {"aten::reciprocal", "T(1) / $0"},
      {"aten::relu", "($0 != $0 ? $0 : fmax($0, T(0)))"},
      {"aten::rsqrt", "rsqrt($0)"},
      {"aten::rsub.Scalar", "fma(-$2, $0, $1)"},
      {"aten::sigmoid", "T(1) / (T(1) + exp(-$0))"},
      {"aten::silu", "$0 / (T(1) + exp(-$0))"},
      {"aten::sin", "sin($0)"},
      {"aten::sqrt", "sqrt($0)"},
      {"aten::square", "$0 * $0"},
      {"aten::sub.Scalar", "fma(-$2, $1, $0)"},
      {"aten::sub.Tensor", "fma(-$2, $1, $0)"},
      {"aten::tanh", "tanh($0)"}};
  return *table;
}

// Empty unless it is a number, or a tensor with the result's device and dtype.
std::string term_for(const Graph& graph, const Graph::Operand& operand,
                     const Graph::Value& result) {
  if (operand.kind == Graph::Operand::Kind::kTensor && operand.values[0] != Graph::kNone) {
    const Graph::Value& value = graph.values[operand.values[0]];
    const bool alike = value.role == result.role && value.dtype == result.dtype;
    return alike ? 'v' + std::to_string(operand.values[0]) : "";
  }
  if (!operand.literal.isInt() && !operand.literal.isDouble()) return {};
  // By its bits, which also serves for infinities and NaN.
  const auto bits = std::bit_cast<uint64_t>(operand.literal.toScalar().toDouble());
  return "T(__longlong_as_double(" + std::to_string(bits) + "ull))";
}

// Eager mode multiplies by the reciprocal, which older releases take in float and recent ones in
// double. Where the two differ, the division is left to it.
bool has_one_reciprocal(const c10::IValue& divisor) {
  if (!divisor.isInt() && !divisor.isDouble()) return false;
  const double value = divisor.toScalar().toDouble();
  return 1 / static_cast<float>(value) == static_cast<float>(1 / value);
}

}  // namespace

const char* const kPrelude = R"(
template <class Number> struct Plain {
  using Stored = Number;
  using T = Number;
  static __device__ T load(Stored x) { return x; }
  static __device__ Stored store(T x) { return x; }
};
struct Half {
  using Stored = unsigned short;
  using T = float;
  static __device__ T load(Stored x) { T y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; }
  static __device__ Stored store(T x) {
    Stored y;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
    return y;
  }
};
struct BFloat16 {
  using Stored = unsigned short;
  using T = float;
  static __device__ T load(Stored x) { return __uint_as_float((unsigned)x << 16); }
  static __device__ Stored store(T x) {
    const unsigned bits = __float_as_uint(x);
    return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};
)";

const char* format_of(c10::ScalarType dtype) {
  if (dtype == c10::kFloat) return "Plain<float>";
  if (dtype == c10::kDouble) return "Plain<double>";
  if (dtype == c10::kHalf) return "Half";
  return dtype == c10::kBFloat16 ? "BFloat16" : nullptr;
}

std::string expression_for(const Graph& graph, const Graph::Node& node) {
  const auto formula = formulas().find(c10::toString(node.op.operator_name()));
  if (formula == formulas().end() || node.ambience || node.results.at(0) == Graph::kNone) return {};
  const Graph::Value& result = graph.values[node.results[0]];
  if (result.role == Graph::kNone || result.requires_grad || !format_of(result.dtype) ||
      std::ranges::count(result.sizes, 0) > 0) {
    return {};
  }
  if (formula->first == "aten::div.Scalar" && result.dtype != c10::kDouble &&
      !has_one_reciprocal(node.operands[1].literal)) {
    return {};
  }
  std::string expression(formula->second);
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const c10::IValue& literal = node.operands[i].literal;
    if (literal.isString() && literal.toStringRef() == "none") continue;  // The exact GELU.
    const std::string term = term_for(graph, node.operands[i], result);
    if (term.empty()) return {};
    const std::string mark = '$' + std::to_string(i);
    for (size_t at = 0; (at = expression.find(mark)) != std::string::npos;) {
      expression.replace(at, mark.size(), term);
    }
  }
  return expression;
}

}  // namespace crosswire::detail::gpu
