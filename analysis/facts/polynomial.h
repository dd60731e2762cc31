// Integer polynomials over atoms: the normal form in which every spelling of an index is the same.
#pragma once

#include "analysis/ir/expr.h"

#include <functional>

namespace warpsmith::facts {

/// A product of atoms in structural order. An atom is any integer expression that is not split further.
using Monomial = std::vector<ir::Expr>;

struct MonomialOrder {
  bool operator()(const Monomial &a, const Monomial &b) const;
};

/// Arithmetic is exact; a coefficient that overflows throws std::overflow_error.
class Polynomial {
public:
  using Terms = std::map<Monomial, int64_t, MonomialOrder>;

  Polynomial(int64_t value = 0); // NOLINT(google-explicit-constructor): numbers are polynomials.
  Polynomial(Monomial monomial, int64_t coefficient);
  static Polynomial of(const ir::Expr &atom) { return {{atom}, 1}; }
  static Polynomial of(const ir::Var &variable) { return of(ir::ref(variable)); }

  const Terms &terms() const { return terms_; }
  int64_t constantTerm() const;
  /// Its value, if it has no atom.
  std::optional<int64_t> asConstant() const;
  std::vector<ir::Expr> atoms() const;
  bool hasAtom(const ir::Expr &atom) const;
  /// Whether any atom, at any depth, names one of the variables.
  bool mentions(const ir::VarSet &variables) const;
  /// The greatest common divisor of the coefficients; 0 for the zero polynomial.
  int64_t content() const;

  /// The sum of the terms that are multiples of `divisor`'s leading term, divided by that term.
  Polynomial quotient(const Polynomial &divisor) const;
  /// `c` where this is `c * atom + r` and neither has `atom` as a factor; nothing if `atom` is squared.
  std::optional<Polynomial> coefficientOf(const ir::Expr &atom) const;
  Polynomial replaced(const ir::Expr &atom, const Polynomial &value) const;

  friend Polynomial operator+(Polynomial a, const Polynomial &b);
  friend Polynomial operator*(const Polynomial &a, const Polynomial &b);
  friend Polynomial operator-(const Polynomial &a) { return a * -1; }
  friend Polynomial operator-(const Polynomial &a, const Polynomial &b) { return a + -b; }
  friend bool operator==(const Polynomial &a, const Polynomial &b) { return (a - b).terms_.empty(); }

private:
  void add(const Monomial &monomial, int64_t coefficient);

  Terms terms_;
};

} // namespace warpsmith::facts
