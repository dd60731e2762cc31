#include "analysis/facts/polynomial.h"

#include "analysis/ir/walk.h"

#include <algorithm>
#include <numeric>

namespace warpsmith::facts {

using namespace ir;

bool MonomialOrder::operator()(const Monomial &a, const Monomial &b) const {
  if (a.size() != b.size()) return a.size() > b.size();
  return std::ranges::lexicographical_compare(a, b, ByStructure());
}

Polynomial::Polynomial(int64_t value) { add({}, value); }

Polynomial::Polynomial(Monomial monomial, int64_t coefficient) {
  std::ranges::sort(monomial, ByStructure());
  add(monomial, coefficient);
}

void Polynomial::add(const Monomial &monomial, int64_t coefficient) {
  int64_t &sum = terms_[monomial];
  if (__builtin_add_overflow(sum, coefficient, &sum)) throw std::overflow_error("an index's constants are too large");
  if (sum == 0) terms_.erase(monomial);
}

int64_t Polynomial::constantTerm() const {
  const auto found = terms_.find({});
  return found == terms_.end() ? 0 : found->second;
}

std::optional<int64_t> Polynomial::asConstant() const {
  if (!terms_.empty() && !terms_.begin()->first.empty()) return std::nullopt;
  return constantTerm();
}

std::vector<Expr> Polynomial::atoms() const {
  std::set<Expr, ByStructure> atoms;
  for (const auto &[monomial, coefficient] : terms_) atoms.insert(monomial.begin(), monomial.end());
  return {atoms.begin(), atoms.end()};
}

bool Polynomial::hasAtom(const Expr &atom) const {
  return std::ranges::any_of(
      terms_, [&](const auto &term) { return std::ranges::binary_search(term.first, atom, ByStructure()); });
}

bool Polynomial::mentions(const VarSet &variables) const {
  return std::ranges::any_of(atoms(), [&](const Expr &atom) { return ir::mentions(atom, variables); });
}

int64_t Polynomial::content() const {
  int64_t divisor = 0;
  for (const auto &[monomial, coefficient] : terms_) divisor = std::gcd(divisor, coefficient);
  return divisor;
}

Polynomial Polynomial::quotient(const Polynomial &divisor) const {
  Polynomial result;
  if (divisor.terms_.empty()) return result;
  const auto &[factors, scale] = *divisor.terms_.begin();
  for (const auto &[monomial, coefficient] : terms_) {
    if (coefficient % scale != 0 || !std::ranges::includes(monomial, factors, ByStructure())) continue;
    Monomial rest;
    std::ranges::set_difference(monomial, factors, std::back_inserter(rest), ByStructure());
    result.add(rest, coefficient / scale);
  }
  return result;
}

std::optional<Polynomial> Polynomial::coefficientOf(const Expr &atom) const {
  Polynomial coefficient = quotient(of(atom));
  if (coefficient.hasAtom(atom)) return std::nullopt;
  return coefficient;
}

Polynomial Polynomial::replaced(const Expr &atom, const Polynomial &value) const {
  Polynomial result;
  for (const auto &[monomial, coefficient] : terms_) {
    Polynomial term = coefficient;
    for (const Expr &factor : monomial) term = term * (same(factor, atom) ? value : of(factor));
    result = std::move(result) + term;
  }
  return result;
}

Polynomial operator+(Polynomial a, const Polynomial &b) {
  for (const auto &[monomial, coefficient] : b.terms_) a.add(monomial, coefficient);
  return a;
}

Polynomial operator*(const Polynomial &a, const Polynomial &b) {
  Polynomial product;
  for (const auto &[left, leftCoefficient] : a.terms_) {
    for (const auto &[right, rightCoefficient] : b.terms_) {
      int64_t coefficient = 0;
      if (__builtin_mul_overflow(leftCoefficient, rightCoefficient, &coefficient))
        throw std::overflow_error("an index's constants are too large");
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial), ByStructure());
      product.add(monomial, coefficient);
    }
  }
  return product;
}

} // namespace warpsmith::facts
