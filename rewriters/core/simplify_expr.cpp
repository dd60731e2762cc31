#include "rewriters/core/simplify_expr.h"

#include "analysis/ir/evaluate.h"
#include "analysis/ir/walk.h"

#include "analysis/ir/algebra.h"
#include <algorithm>
#include <bit>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using facts::Facts;
using facts::Polynomial;

Expr foldConstants(const Expr &node) {
  std::vector<Scalar> values;
  for (const Expr &operand : node->operands) {
    // Flags such as -ftz decide float results, so those are the compiler's to fold.
    if (!integerValue(operand)) return nullptr;
    values.push_back(operand->value);
  }
  if (node->op == Op::Load) {
    const Variable &table = *node->variable;
    const int64_t size = sizeOf(table.type), offset = values[0].bits * node->unit;
    const bool known = table.storage == Storage::Table && table.type == node->type && offset % size == 0 &&
                       offset >= 0 && offset / size < std::ssize(table.initial);
    return known ? constant(table.initial[offset / size]) : nullptr;
  }
  const auto result = values.empty() ? std::nullopt : fold(*node, values);
  return result ? constant(*result) : nullptr;
}

Expr dropIdentity(const Expr &node) {
  const Expr &a = node->operands.front(), &b = node->operands.back();
  const auto left = integerValue(a), right = integerValue(b);
  switch (node->op) {
  case Op::Add:
  case Op::Or:
  case Op::Xor: return left == 0 ? b : right == 0 ? a : nullptr;
  case Op::Sub:
  case Op::Shl:
  case Op::Shr: return right == 0 ? a : nullptr;
  case Op::Mul: return left == 1 || right == 0 ? b : right == 1 || left == 0 ? a : nullptr;
  case Op::Div: return right == 1 ? a : nullptr;
  case Op::LogicalAnd: return left == 1 || right == 0 ? b : right == 1 || left == 0 ? a : nullptr;
  case Op::LogicalOr: return left == 0 || right == 1 ? b : right == 0 || left == 1 ? a : nullptr;
  default: return nullptr;
  }
}

/// A tree of float minima and maxima over whole numbers that floats hold exactly, as ints.
Expr asIntClamp(const Expr &node, const Facts &known) {
  constexpr int64_t kLastExact = 1 << 24;
  if (node->op == Op::Constant) {
    const double value = node->value.asDouble();
    return std::abs(value) <= kLastExact && value == std::trunc(value) ? integer(Type::I32, static_cast<int64_t>(value))
                                                                       : nullptr;
  }
  if (node->op == Op::Cast && node->operands[0]->type == Type::I32) {
    const Polynomial value = known.valueOf(node->operands[0]);
    const bool isExact = node->type == Type::F64 ||
                         (known.holdsNonNegative(kLastExact - value) && known.holdsNonNegative(value + kLastExact));
    return isExact ? node->operands[0] : nullptr;
  }
  const bool isMin = node->name == "fminf" || node->name == "fmin",
             isMax = node->name == "fmaxf" || node->name == "fmax";
  const Expr a = isMin || isMax ? asIntClamp(node->operands[0], known) : nullptr,
             b = a ? asIntClamp(node->operands[1], known) : nullptr;
  return b ? binary(isMin ? Op::Min : Op::Max, a, b) : nullptr;
}

Expr simplifyCast(const Expr &node, const Facts &known) {
  const Expr &operand = node->operands[0];
  if (node->type == Type::I32 && operand->op == Op::Call && isFloat(operand->type) && known.dependsOnAxis(operand))
    return asIntClamp(operand, known);
  if (operand->op != Op::Cast || !isInteger(operand->type)) return nullptr;
  const Expr &source = operand->operands[0];
  if (source->type == Type::Bool && node->type == Type::Bool) return source;
  if (!isInteger(source->type)) return nullptr;
  const bool truncates = isInteger(node->type) && sizeOf(node->type) <= sizeOf(operand->type);
  return truncates || known.rangeOf(source).fits(operand->type) ? cast(node->type, source) : nullptr;
}

/// `a < b ? a : b` in any of its orders. The arms may be narrower than the comparison.
Expr selectAsMinMax(const Expr &node, const Facts &known) {
  const Expr &test = node->operands[0];
  if (!isInteger(node->type) || test->op < Op::Lt || test->op > Op::Ge) return nullptr;
  const Expr &a = test->operands[0], &b = test->operands[1];
  if (!isInteger(a->type)) return nullptr;
  const auto is = [&](const Expr &arm, const Expr &compared) {
    return same(arm, cast(arm->type, compared)) ||
           (known.rangeOf(arm).fits(a->type) && same(cast(a->type, arm), compared));
  };
  const bool less = test->op == Op::Lt || test->op == Op::Le;
  for (const bool firstIfTrue : {true, false})
    if (is(node->operands[1], firstIfTrue ? a : b) && is(node->operands[2], firstIfTrue ? b : a))
      return cast(node->type, binary(less == firstIfTrue ? Op::Min : Op::Max, a, b));
  return nullptr;
}

/// Whether the two differ at most in how they spell the offsets of loads.
bool readsAlike(const Expr &a, const Expr &b, const Facts &known) {
  if (a->op != b->op || a->type != b->type || a->variable != b->variable) return false;
  if (a->op == Op::Load)
    return same(a, b) || known.assuming({}, [&] { return known.offsetOf(a) == known.offsetOf(b); });
  const auto isAlike = [&](const Expr &left, const Expr &right) { return readsAlike(left, right, known); };
  return std::ranges::equal(a->operands, b->operands, isAlike) && same(withOperands(a, b->operands), b);
}

Expr simplifySelect(const Expr &node, const Facts &known) {
  const std::vector<Expr> &operands = node->operands;
  if (const auto taken = integerValue(operands[0])) return operands[*taken ? 1 : 2];
  if (readsAlike(operands[1], operands[2], known)) return operands[1];
  return selectAsMinMax(node, known);
}

Expr decideMinMax(const Expr &node, const Facts &known) {
  const Expr &a = node->operands[0], &b = node->operands[1];
  const Polynomial excess = known.valueOf(a) - known.valueOf(b);
  if (known.holdsNonNegative(excess)) return node->op == Op::Max ? a : b;
  if (known.holdsNonNegative(-excess)) return node->op == Op::Max ? b : a;
  return nullptr;
}

Expr decideAbs(const Expr &node, const Facts &known) {
  return known.holdsNonNegative(known.valueOf(node->operands[0])) ? node->operands[0] : nullptr;
}

struct Division {
  Polynomial quotient;
  Polynomial remainder;
};

/// Succeeds where the numerator is a multiple of the divisor plus something smaller than it.
std::optional<Division> divideTerms(const Polynomial &numerator, const Polynomial &divisor, const Facts &known) {
  Polynomial quotient = numerator.quotient(divisor), remainder = numerator - quotient * divisor;
  // A constant term may hold whole rows.
  if (const int64_t length = divisor.asConstant().value_or(0); length > 0) {
    const facts::Interval range = known.rangeOf(remainder);
    const auto rows = range.low >= length && range.fits(Type::I32) ? static_cast<int64_t>(range.low / length) : 0;
    quotient = quotient + rows;
    remainder = remainder - rows * length;
  }
  if (known.holdsNonNegative(divisor - 1 - remainder) && known.holdsNonNegative(remainder) &&
      known.holdsNonNegative(quotient))
    return Division{quotient, remainder};
  return std::nullopt;
}

/// With 0 <= x < w, (x + w * y) / (w * h) is y / h, and the remainder is x + w * (y % h).
Expr divideByFactor(bool wantsQuotient, const Polynomial &numerator, const Polynomial &divisor, const Facts &known) {
  for (const Expr &atom : numerator.atoms()) {
    const auto factor = numerator.coefficientOf(atom);
    if (Facts::isUniform(atom) || !factor || *factor == 1 || !Facts::isUniform(*factor)) continue;
    const Polynomial rest = divisor.quotient(*factor);
    if (rest == 1 || rest * *factor != divisor || !known.holdsNonNegative(rest - 1)) continue;
    const auto parts = known.assuming({}, [&] { return divideTerms(numerator, *factor, known); });
    if (!parts) continue;
    Expr rows = known.toExpr(parts->quotient), count = known.toExpr(rest);
    if (rows->type != count->type) std::tie(rows, count) = std::pair(cast(Type::I64, rows), cast(Type::I64, count));
    if (wantsQuotient) return rows / count;
    return known.toExpr(parts->remainder + *factor * Polynomial::of(rows % count));
  }
  return nullptr;
}

Expr decideDivision(const Expr &node, const Facts &known) {
  const Expr operand = divisorOf(node);
  const Polynomial divisor = operand ? known.valueOf(operand) : 0;
  if (divisor == 0) return nullptr;
  const bool wantsQuotient = isQuotient(node);
  const Polynomial numerator = known.valueOf(node->operands[0]);
  if (const auto parts = divideTerms(numerator, divisor, known))
    return cast(node->type, known.toExpr(wantsQuotient ? parts->quotient : parts->remainder));
  const Expr partly = divideByFactor(wantsQuotient, numerator, divisor, known);
  return partly ? cast(node->type, partly) : nullptr;
}

Expr decideByValue(const Expr &node, const Facts &known) {
  if (isComparison(node->op)) return decideComparison(node, known);
  if (!isInteger(node->type)) return nullptr;
  switch (node->op) {
  case Op::Min:
  case Op::Max: return decideMinMax(node, known);
  case Op::Div:
  case Op::Rem:
  case Op::Shr:
  case Op::And: return decideDivision(node, known);
  case Op::Call: return node->name == "abs" ? decideAbs(node, known) : nullptr;
  default: return nullptr;
  }
}

} // namespace

Expr divisorOf(const Expr &node) {
  if (!isInteger(node->type) || node->operands.size() != 2) return nullptr;
  if (node->op == Op::Div || node->op == Op::Rem) return node->operands[1];
  const int64_t operand = integerValue(node->operands[1]).value_or(0);
  if (node->op == Op::Shr && operand > 0 && operand < 31) return integer(Type::I32, int64_t{1} << operand);
  const bool isMask =
      node->op == Op::And && operand > 0 && operand < (1 << 30) && std::has_single_bit<uint64_t>(operand + 1);
  return isMask ? integer(Type::I32, operand + 1) : nullptr;
}

std::optional<Polynomial> slackOf(const Expr &comparison, const Facts &known) {
  const std::optional<Ordering> test = asOrdering(comparison);
  if (!test || !isInteger(test->lesser->type)) return std::nullopt;
  return known.valueOf(test->greater) - known.valueOf(test->lesser) - (test->isStrict ? 1 : 0);
}

Expr decideComparison(const Expr &node, const Facts &known) {
  if (const auto slack = slackOf(node, known)) {
    if (known.holdsNonNegative(*slack)) return boolean(true);
    return known.holdsNonNegative(-*slack - 1) ? boolean(false) : nullptr;
  }
  if (!isInteger(node->operands[0]->type)) return nullptr;
  const Polynomial difference = known.valueOf(node->operands[0]) - known.valueOf(node->operands[1]);
  if (difference == 0) return boolean(node->op == Op::Eq);
  if (known.holdsNonNegative(difference - 1) || known.holdsNonNegative(-difference - 1))
    return boolean(node->op == Op::Ne);
  return nullptr;
}

Expr simplifyNode(const Expr &node, const Facts &known) {
  if (node->operands.empty()) return nullptr;
  if (Expr folded = foldConstants(node)) return folded;
  if (node->op == Op::Cast) return simplifyCast(node, known);
  if (node->op == Op::Select) return simplifySelect(node, known);
  if (node->op == Op::Load || isFloat(node->type)) return nullptr;
  if (Expr operand = dropIdentity(node)) return operand;
  // What holds on one launch of a mere flag or size is no reason to turn other launches away.
  if (known.dependsOnAxis(node)) return decideByValue(node, known);
  return known.assuming({}, [&] { return decideByValue(node, known); });
}

} // namespace warpsmith::rewrite
