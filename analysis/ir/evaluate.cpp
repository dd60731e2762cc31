#include "analysis/ir/evaluate.h"

#include <cmath>
#include <limits>

namespace warpsmith::ir {
namespace {

using Result = std::optional<Scalar>;

template <typename T>
bool compareValues(Op op, T a, T b) {
  switch (op) {
  case Op::Lt: return a < b;
  case Op::Le: return a <= b;
  case Op::Gt: return a > b;
  case Op::Ge: return a >= b;
  case Op::Eq: return a == b;
  default: return a != b;
  }
}

bool holds(Op op, Scalar a, Scalar b) {
  if (isFloat(a.type)) return compareValues(op, a.asDouble(), b.asDouble());
  if (a.type == Type::U64) return compareValues<uint64_t>(op, a.bits, b.bits);
  return compareValues(op, a.bits, b.bits);
}

Result convert(Type type, Scalar value) {
  if (type == Type::F32 && !isFloat(value.type)) {
    // Going through double would round twice.
    const float rounded = value.type == Type::U64 ? static_cast<float>(static_cast<uint64_t>(value.bits))
                                                  : static_cast<float>(value.bits);
    return Scalar::ofFloat(type, rounded);
  }
  if (isFloat(type)) return Scalar::ofFloat(type, value.asDouble());
  if (!isFloat(value.type)) return Scalar::ofInteger(type, value.bits);
  if (type == Type::Bool) return Scalar::ofInteger(type, value.asDouble() != 0 ? 1 : 0);
  const double whole = std::trunc(value.asDouble());
  if (!(std::abs(whole) < 0x1p63)) return std::nullopt;
  const Scalar result = Scalar::ofInteger(type, static_cast<int64_t>(whole));
  return result.asDouble() == whole ? Result(result) : std::nullopt;
}

// A double holds enough bits that rounding these operations again to float is harmless.
Result foldFloats(Op op, Type type, double a, double b) {
  switch (op) {
  case Op::Neg: return Scalar::ofFloat(type, -a);
  case Op::Add: return Scalar::ofFloat(type, a + b);
  case Op::Sub: return Scalar::ofFloat(type, a - b);
  case Op::Mul:
  case Op::RoundedMul: return Scalar::ofFloat(type, a * b);
  case Op::Div: return Scalar::ofFloat(type, a / b);
  default: return std::nullopt;
  }
}

Result foldDivision(Op op, Type type, int64_t a, int64_t b) {
  if (b == 0 || (isSigned(type) && b == -1 && a == std::numeric_limits<int64_t>::min())) return std::nullopt;
  if (isSigned(type)) return Scalar::ofInteger(type, op == Op::Div ? a / b : a % b);
  const auto left = static_cast<uint64_t>(a), right = static_cast<uint64_t>(b);
  return Scalar::ofInteger(type, static_cast<int64_t>(op == Op::Div ? left / right : left % right));
}

Result foldIntegers(Op op, Type type, Scalar a, Scalar b) {
  const auto left = static_cast<uint64_t>(a.bits), right = static_cast<uint64_t>(b.bits);
  const auto wrapped = [&](uint64_t value) { return Scalar::ofInteger(type, static_cast<int64_t>(value)); };
  if ((op == Op::Shl || op == Op::Shr) && right >= 8U * sizeOf(type)) return std::nullopt;
  switch (op) {
  case Op::Neg: return wrapped(0 - left);
  case Op::BitNot: return wrapped(~left);
  case Op::Not: return wrapped(left ^ 1);
  case Op::Add: return wrapped(left + right);
  case Op::Sub: return wrapped(left - right);
  case Op::Mul: return wrapped(left * right);
  case Op::Div:
  case Op::Rem: return foldDivision(op, type, a.bits, b.bits);
  case Op::Shl: return wrapped(left << right);
  case Op::Shr: return isSigned(type) ? Scalar::ofInteger(type, a.bits >> right) : wrapped(left >> right);
  case Op::And:
  case Op::LogicalAnd: return wrapped(left & right);
  case Op::Or:
  case Op::LogicalOr: return wrapped(left | right);
  case Op::Xor: return wrapped(left ^ right);
  case Op::Min: return holds(Op::Lt, a, b) ? a : b;
  case Op::Max: return holds(Op::Lt, a, b) ? b : a;
  default: return std::nullopt;
  }
}

} // namespace

std::optional<Scalar> fold(const Node &node, std::span<const Scalar> operands) {
  if (node.op == Op::Constant) return node.value;
  if (operands.empty() || node.op == Op::Load || node.op == Op::Call) return std::nullopt;
  const Scalar a = operands.front(), b = operands.back();
  if (node.op == Op::Cast) return convert(node.type, a);
  if (node.op == Op::Select) return operands[a.bits ? 1 : 2];
  if (isComparison(node.op)) return Scalar::ofInteger(Type::Bool, holds(node.op, a, b) ? 1 : 0);
  if (node.op == Op::Fma) {
    const double x = a.asDouble(), y = operands[1].asDouble(), z = b.asDouble();
    if (node.type == Type::F64) return Scalar::ofFloat(node.type, std::fma(x, y, z));
    return Scalar::ofFloat(node.type, std::fma(static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)));
  }
  if (isFloat(node.type)) return foldFloats(node.op, node.type, a.asDouble(), b.asDouble());
  return foldIntegers(node.op, node.type, a, b);
}

std::optional<Scalar> evaluate(const Expr &expr, const std::function<std::optional<Scalar>(const Expr &)> &leaf) {
  const Op op = expr->op;
  if (op == Op::Variable || op == Op::Load || op == Op::Call || isBuiltin(op)) return leaf(expr);
  std::array<Scalar, 3> values;
  size_t count = 0;
  for (const Expr &operand : expr->operands) {
    const Result value = evaluate(operand, leaf);
    if (!value) return std::nullopt;
    if (op == Op::Select) return evaluate(expr->operands[value->bits ? 1 : 2], leaf);
    if ((op == Op::LogicalAnd && !value->bits) || (op == Op::LogicalOr && value->bits)) return value;
    values.at(count++) = *value;
  }
  return fold(*expr, std::span(values).first(count));
}

const Allocation *Sample::allocationAt(uint64_t address) const {
  for (const Allocation &allocation : allocations)
    if (address - allocation.address < allocation.bytes) return &allocation;
  return nullptr;
}

std::optional<Scalar> evaluate(const Expr &expr, const Sample &sample) {
  return evaluate(expr, [&](const Expr &leaf) -> Result {
    if (leaf->op == Op::BlockDim) return Scalar::ofInteger(Type::U32, sample.block.at(leaf->dimension));
    if (leaf->op == Op::GridDim) return Scalar::ofInteger(Type::U32, sample.grid.at(leaf->dimension));
    if (leaf->op != Op::Variable) return std::nullopt;
    const auto found = sample.values.find(leaf->variable);
    return found == sample.values.end() ? std::nullopt : Result(found->second);
  });
}

} // namespace warpsmith::ir
