#include "rewriters/fusion/int_expr.h"

#include "analysis/facts/facts.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

facts::Polynomial termsOf(const Int &value) { return facts::Facts({}, {}).residueOf(value.expr); }

Expr productOf(const facts::Monomial &atoms, int64_t factor) {
  Expr product;
  for (const Expr &atom : atoms) product = product ? binary(Op::Mul, product, Int(atom).expr) : Int(atom).expr;
  if (!product) return Int(factor).expr;
  return factor == 1 ? product : binary(Op::Mul, product, Int(factor).expr);
}

/// What is added comes before what is subtracted, and the constant last of either.
Int sumOf(const facts::Polynomial &value) {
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

} // namespace

Int operator*(const Int &a, const Int &b) { return sumOf(termsOf(a) * termsOf(b)); }
Int operator+(const Int &a, const Int &b) { return sumOf(termsOf(a) + termsOf(b)); }
Int operator-(const Int &a, const Int &b) { return sumOf(termsOf(a) - termsOf(b)); }

} // namespace warpsmith::rewrite
