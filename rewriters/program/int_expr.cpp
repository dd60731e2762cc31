#include "rewriters/program/int_expr.h"

#include "analysis/ir/algebra.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

Expr productOf(const facts::Monomial &atoms, int64_t factor) {
  Expr product;
  for (const Expr &atom : atoms) product = product ? product * Int(atom).expr : Int(atom).expr;
  if (!product) return Int(factor).expr;
  return factor == 1 ? product : product * Int(factor).expr;
}

} // namespace

/// What is added comes before what is subtracted, and the constant last of either.
Int Int::sumOf(const facts::Polynomial &value) {
  Expr total;
  for (const Op op : {Op::Add, Op::Sub}) {
    for (const bool isConstant : {false, true}) {
      for (const auto &[atoms, factor] : value.terms()) {
        if ((factor < 0) != (op == Op::Sub) || atoms.empty() != isConstant) continue;
        total = total ? binary(op, total, productOf(atoms, std::abs(factor))) : productOf(atoms, factor);
      }
    }
  }
  return total ? Int(total) : Int(0);
}

} // namespace warpsmith::rewrite
