// Operators that build expressions, so that generated code reads as what it computes.
#pragma once

#include "analysis/ir/expr.h"

#include <concepts>

namespace warpsmith::ir {

/// An expression, a variable, or a number that takes the type of the other operand.
class Operand {
public:
  // NOLINTBEGIN(google-explicit-constructor): each of these is an operand already.
  Operand(Expr expr) : expr_(std::move(expr)) {}
  Operand(const Var &variable) : expr_(ir::ref(variable)) {}
  Operand(std::integral auto number) : number_(static_cast<int64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Nothing is folded or reordered. A shift's count is an int unless it has a type of its own.
  friend Expr build(Op op, const Operand &a, const Operand &b);

private:
  Expr as(Type type) const;

  Expr expr_;
  int64_t number_ = 0;
};

Expr build(Op op, const Operand &a, const Operand &b);

inline Expr operator+(const Operand &a, const Operand &b) { return build(Op::Add, a, b); }
inline Expr operator-(const Operand &a, const Operand &b) { return build(Op::Sub, a, b); }
inline Expr operator*(const Operand &a, const Operand &b) { return build(Op::Mul, a, b); }
inline Expr operator/(const Operand &a, const Operand &b) { return build(Op::Div, a, b); }
inline Expr operator%(const Operand &a, const Operand &b) { return build(Op::Rem, a, b); }
inline Expr operator<<(const Operand &a, const Operand &b) { return build(Op::Shl, a, b); }
inline Expr operator>>(const Operand &a, const Operand &b) { return build(Op::Shr, a, b); }
inline Expr operator&(const Operand &a, const Operand &b) { return build(Op::And, a, b); }
inline Expr operator|(const Operand &a, const Operand &b) { return build(Op::Or, a, b); }
inline Expr operator^(const Operand &a, const Operand &b) { return build(Op::Xor, a, b); }

// An Expr is a pointer, which has its own comparisons and truth, so these have names.
inline Expr lt(const Operand &a, const Operand &b) { return build(Op::Lt, a, b); }
inline Expr le(const Operand &a, const Operand &b) { return build(Op::Le, a, b); }
inline Expr gt(const Operand &a, const Operand &b) { return build(Op::Gt, a, b); }
inline Expr ge(const Operand &a, const Operand &b) { return build(Op::Ge, a, b); }
inline Expr eq(const Operand &a, const Operand &b) { return build(Op::Eq, a, b); }
inline Expr ne(const Operand &a, const Operand &b) { return build(Op::Ne, a, b); }
inline Expr both(const Operand &a, const Operand &b) { return build(Op::LogicalAnd, a, b); }
inline Expr either(const Operand &a, const Operand &b) { return build(Op::LogicalOr, a, b); }
inline Expr least(const Operand &a, const Operand &b) { return build(Op::Min, a, b); }
inline Expr greatest(const Operand &a, const Operand &b) { return build(Op::Max, a, b); }

/// `lesser < greater` or `lesser <= greater`, whichever way round it was written.
struct Ordering {
  Expr lesser, greater;
  bool isStrict;
};

std::optional<Ordering> asOrdering(const Expr &test);

} // namespace warpsmith::ir
