#include "analysis/ir/algebra.h"

namespace warpsmith::ir {

Expr Operand::as(Type type) const {
  if (expr_) return expr_;
  return isFloat(type) ? constant(Scalar::ofFloat(type, static_cast<double>(number_))) : integer(type, number_);
}

Expr build(Op op, const Operand &a, const Operand &b) {
  if (op == Op::Shl || op == Op::Shr) return binary(op, a.as(Type::I32), b.as(Type::I32));
  const Type type = a.expr_ ? a.expr_->type : b.expr_ ? b.expr_->type : Type::I32;
  return binary(op, a.as(type), b.as(type));
}

std::optional<Ordering> asOrdering(const Expr &test) {
  const std::vector<Expr> &operands = test->operands;
  if (test->op == Op::Lt || test->op == Op::Le) return Ordering{operands[0], operands[1], test->op == Op::Lt};
  if (test->op == Op::Gt || test->op == Op::Ge) return Ordering{operands[1], operands[0], test->op == Op::Gt};
  return std::nullopt;
}

} // namespace warpsmith::ir
