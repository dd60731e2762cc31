#include "rewriters/contraction/terms.h"

#include "analysis/ir/half.h"
#include "analysis/machine/value_graph.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool callsOnHalves(const Expr &node, std::string_view function) {
  const std::optional<HalfCall> half = asHalfCall(node);
  return half && half->function == function;
}

std::optional<double> numberIn(const Expr &node) {
  if (node->op == Op::Constant) return node->value.asDouble();
  const std::optional<double> inner =
      node->op == Op::Neg || node->op == Op::Cast ? numberIn(node->operands[0]) : std::nullopt;
  return inner && node->op == Op::Neg ? -*inner : inner;
}

} // namespace

std::optional<Sum> asSum(const Expr &node) {
  const std::vector<Expr> &operands = node->operands;
  if (callsOnHalves(node, "__hadd") || callsOnHalves(node, "__hsub"))
    return Sum{{operands[0], operands[1]}, callsOnHalves(node, "__hsub")};
  if (!isFloat(node->type)) return std::nullopt;
  if (node->op == Op::Add || node->op == Op::Sub) return Sum{{operands[0], operands[1]}, node->op == Op::Sub};
  for (const size_t factor : {0, 1})
    if (node->op == Op::Mul && numberIn(operands[factor]) == 2)
      return Sum{{operands[1 - factor], operands[1 - factor]}};
  for (const size_t factor : {1, 0}) {
    // One of doubles counts, since the compiler may narrow it.
    const bool mayScale = node->op == Op::Mul || (node->op == Op::Div && factor == 1);
    if (mayScale && machine::isScale(std::abs(numberIn(operands[factor]).value_or(0))))
      return Sum{.terms = {operands[1 - factor], operands[1 - factor]}, .scales = true};
  }
  return std::nullopt;
}

std::optional<std::array<Expr, 2>> asProduct(const Expr &node) {
  const std::vector<Expr> &operands = node->operands;
  if (callsOnHalves(node, "__hmul")) return std::array{operands[0], operands[1]};
  if (!isFloat(node->type)) return std::nullopt;
  if (node->op == Op::Mul) return std::array{operands[0], operands[1]};
  if (node->op == Op::Add && same(operands[0], operands[1]))
    return std::array{operands[0], constant(Scalar::ofFloat(node->type, 2))};
  const std::optional<double> divisor = node->op == Op::Div ? numberIn(operands[1]) : std::nullopt;
  int exponent = 0;
  constexpr int kLargestExponent = 126;
  if (divisor && std::abs(std::frexp(*divisor, &exponent)) == 0.5 && std::abs(exponent) < kLargestExponent)
    return std::array{operands[0], constant(Scalar::ofFloat(node->type, 1 / *divisor))};
  return std::nullopt;
}

bool mayEndInProduct(const Expr &node) {
  static const std::set<std::string> kNever{"fabsf",  "fabs",  "fminf",     "fmin",      "fmaxf",     "fmax",
                                            "floorf", "floor", "ceilf",     "ceil",      "truncf",    "trunc",
                                            "rintf",  "rint",  "__fadd_rn", "__fsub_rn", "__dadd_rn", "__dsub_rn"};
  const std::optional<FusedCall> fused = asFusedCall(node);
  return isFloat(node->type) && (node->op == Op::Div || (node->op == Op::Call && !kNever.contains(node->name) &&
                                                         !asHalfCall(node) && (!fused || fused->scales)));
}

bool isNegation(const Expr &node) {
  return (node->op == Op::Neg && isFloat(node->type)) || callsOnHalves(node, "__hneg");
}

Expr passedThrough(const Expr &node) {
  const bool converts = node->op == Op::Cast && isFloat(node->type) && isFloat(node->operands[0]->type);
  return converts || isNegation(node) ? node->operands[0] : nullptr;
}

Expr negatedAs(const Expr &like, const Expr &value) {
  const std::optional<HalfCall> half = asHalfCall(like);
  return half ? halfCall(half->format, like->type, "__hneg", {value}) : unary(Op::Neg, value);
}

Expr fusedAs(const Expr &like, const Expr &a, const Expr &b, const Expr &c) {
  const std::optional<HalfCall> half = asHalfCall(like);
  return half ? halfCall(half->format, like->type, "__hfma", {a, b, c}) : fma(a, b, c);
}

Expr rounded(const Expr &value) {
  const bool multiplies = value->op == Op::Mul || value->op == Op::RoundedMul;
  if (!isFloat(value->type) ||
      (!multiplies && !passedThrough(value) && value->op != Op::Select && !mayEndInProduct(value)))
    return value;
  std::vector<Expr> operands;
  for (const Expr &operand : value->operands) operands.push_back(rounded(operand));
  // The compiler drops a factor of 1, and so leaves a denormal or a NaN as it is.
  const auto isUnit = [](const Expr &factor) { return std::abs(numberIn(factor).value_or(0)) == 1; };
  if (value->op == Op::Mul && std::ranges::none_of(operands, isUnit))
    return binary(Op::RoundedMul, operands[0], operands[1]);
  // A function's last product could be scaled before it is rounded.
  if (value->op == Op::Div && mayEndInProduct(operands[0]))
    if (const auto factors = asProduct(value); factors && !isUnit((*factors)[1]))
      return binary(Op::RoundedMul, operands[0], (*factors)[1]);
  return withOperands(value, std::move(operands));
}

} // namespace warpsmith::rewrite
