// An int of a generated kernel, for writing index arithmetic with operators. Sums come out with their terms gathered.
#pragma once

#include "analysis/facts/facts.h"

namespace warpsmith::rewrite {

struct Int {
  // NOLINTBEGIN(google-explicit-constructor): each of these is an int already.
  Int(int64_t value) : expr(ir::integer(ir::Type::I32, value)) {}
  Int(const ir::Var &variable) : expr(ir::ref(variable)) {}
  Int(const ir::Expr &value) : expr(ir::cast(ir::Type::I32, value)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Products of sums are multiplied out, so name a factor whose terms alone could overflow.
  friend Int operator*(const Int &a, const Int &b) { return sumOf(a.terms() * b.terms()); }
  friend Int operator+(const Int &a, const Int &b) { return sumOf(a.terms() + b.terms()); }
  friend Int operator-(const Int &a, const Int &b) { return sumOf(a.terms() - b.terms()); }

  /// For a value that an int holds.
  static Int sumOf(const facts::Polynomial &value);

  ir::Expr expr;

private:
  facts::Polynomial terms() const { return facts::Facts({}, {}).residueOf(expr); }
};

} // namespace warpsmith::rewrite
