// An int of a generated kernel, for writing index arithmetic with operators. Sums come out with their terms gathered.
#pragma once

#include "analysis/ir/expr.h"

namespace warpsmith::rewrite {

struct Int {
  // NOLINTBEGIN(google-explicit-constructor): each of these is an int already.
  Int(int64_t value) : expr(ir::integer(ir::Type::I32, value)) {}
  Int(const ir::Var &variable) : expr(ir::ref(variable)) {}
  Int(const ir::Expr &value) : expr(ir::cast(ir::Type::I32, value)) {}
  // NOLINTEND(google-explicit-constructor)

  ir::Expr expr;
};

/// Products of sums are multiplied out, so name a factor whose terms alone could overflow.
Int operator*(const Int &a, const Int &b);
Int operator+(const Int &a, const Int &b);
Int operator-(const Int &a, const Int &b);

} // namespace warpsmith::rewrite
