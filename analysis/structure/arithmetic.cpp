#include "analysis/structure/arithmetic.h"

#include "analysis/ir/evaluate.h"

namespace warpsmith::structure {

using namespace ir;

namespace {

Expr folded(const Expr &expr) {
  std::vector<Scalar> values;
  for (const Expr &operand : expr->operands) {
    if (operand->op != Op::Constant) return expr;
    values.push_back(operand->value);
  }
  const std::optional<Scalar> result = fold(*expr, values);
  return result ? constant(*result) : expr;
}

bool isSmallNegative(const Expr &expr) {
  const int64_t value = integerValue(expr).value_or(0);
  return isSigned(expr->type) && value < 0 && value > INT32_MIN;
}

} // namespace

Type promoted(Type type) { return sizeOf(type) < 4 ? Type::I32 : type; }

Expr convert(Type type, const Expr &value) {
  if (value->type == type) return value;
  if (value->op == Op::Cast) {
    const Expr &inner = value->operands[0];
    const bool keptBits = !isFloat(type) && !isFloat(value->type) && sizeOf(value->type) >= sizeOf(type);
    if (inner->type == type && keptBits) return inner;
  }
  if (type == Type::Bool) {
    const Type wide = promoted(value->type);
    return operate(Op::Ne, convert(wide, value), constant({.type = wide}));
  }
  const Expr converted = cast(type, value);
  return converted->op == Op::Cast ? folded(converted) : converted;
}

Expr reinterpret(Type type, const Expr &value) {
  const Type from = value->type;
  if (from == type) return value;
  if (sizeOf(from) != sizeOf(type) || from == Type::Bool || type == Type::Bool) return nullptr;
  if (from == Type::F32) return convert(type, call(Type::I32, "__float_as_int", {value}));
  if (from == Type::F64) return convert(type, call(Type::I64, "__double_as_longlong", {value}));
  if (type == Type::F32) return call(type, "__int_as_float", {convert(Type::I32, value)});
  if (type == Type::F64) return call(type, "__longlong_as_double", {convert(Type::I64, value)});
  return convert(type, value);
}

bool isBitCast(const Expr &node) {
  static const std::set<std::string> kNames{"__float_as_int",  "__float_as_uint",      "__int_as_float",
                                            "__uint_as_float", "__double_as_longlong", "__longlong_as_double"};
  if (node->op == Op::Call) return kNames.contains(node->name);
  const Type from = node->op == Op::Cast ? node->operands[0]->type : Type::Void;
  return isInteger(from) && isInteger(node->type) && sizeOf(from) == sizeOf(node->type);
}

Expr operate(Op op, const Expr &operand) { return folded(unary(op, operand)); }

Expr operate(Op op, const Expr &left, const Expr &right) {
  if (op == Op::LogicalAnd || op == Op::LogicalOr) {
    const int64_t neutral = op == Op::LogicalAnd ? 1 : 0;
    if (const auto known = integerValue(left)) return *known == neutral ? right : left;
    if (integerValue(right) == neutral) return left;
  }
  const Expr result = binary(op, left, right);
  // How float arithmetic rounds depends on nvcc's flags.
  return isFloat(result->type) ? result : folded(result);
}

Expr choose(const Expr &condition, const Expr &ifTrue, const Expr &ifFalse) {
  if (const auto known = integerValue(condition)) return *known ? ifTrue : ifFalse;
  return same(ifTrue, ifFalse) ? ifTrue : select(condition, ifTrue, ifFalse);
}

Expr plus(const Expr &left, const Expr &right) {
  if (integerValue(left) == 0) return right;
  if (integerValue(right) == 0) return left;
  if (isSmallNegative(right)) return minus(left, operate(Op::Neg, right));
  if (left->op == Op::Sub && right->op == Op::Constant && same(left->operands[1], right)) return left->operands[0];
  return operate(Op::Add, left, right);
}

Expr minus(const Expr &left, const Expr &right) {
  if (integerValue(right) == 0) return left;
  if (integerValue(left) == 0) return operate(Op::Neg, right);
  if (isSmallNegative(right)) return plus(left, operate(Op::Neg, right));
  return operate(Op::Sub, left, right);
}

Expr times(const Expr &left, const Expr &right) {
  return integerValue(right) == 1 ? left : operate(Op::Mul, left, right);
}

bool isAtom(const Expr &expr) { return expr->operands.empty(); }

} // namespace warpsmith::structure
