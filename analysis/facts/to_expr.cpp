// From polynomials back to expressions, factored so that they read like `(y + r - 1) * width + x`.
#include "analysis/facts/facts.h"

#include <algorithm>

namespace warpsmith::facts {
namespace {

using namespace ir;

class Builder {
public:
  /// Without facts, nothing fits an int.
  explicit Builder(const Facts *facts) : facts_(facts) {}

  Expr build(const Polynomial &value) const {
    if (const auto number = value.asConstant())
      return integer(Interval{*number, *number}.fits(Type::I32) ? Type::I32 : Type::I64, *number);
    std::vector<Summand> summands = split(value);
    std::ranges::stable_partition(summands, [](const Summand &summand) { return !summand.negative; });
    Expr sum = summands.front().negative ? negated(summands.front().magnitude) : summands.front().magnitude;
    for (size_t i = 1; i < summands.size(); ++i)
      sum = combine(summands[i].negative ? Op::Sub : Op::Add, sum, summands[i].magnitude);
    return sum;
  }

private:
  struct Summand {
    Expr magnitude;
    bool negative;
  };

  bool fitsInt(const Expr &expr) const { return facts_ && facts_->rangeOf(expr).fits(Type::I32); }

  Expr negated(const Expr &expr) const {
    const Expr wide = unary(Op::Neg, cast(Type::I64, expr));
    return fitsInt(wide) ? unary(Op::Neg, expr) : wide;
  }

  Expr combine(Op op, const Expr &a, const Expr &b) const {
    const Expr wide = binary(op, cast(Type::I64, a), cast(Type::I64, b));
    const bool narrow = a->type == Type::I32 && b->type == Type::I32 && fitsInt(wide);
    return narrow ? binary(op, a, b) : wide;
  }

  /// The atom in the most terms. Among equals a uniform one, so that strides end up outside the brackets.
  static Expr commonestAtom(const Polynomial &value) {
    return std::ranges::max(value.atoms(), {}, [&](const Expr &atom) {
      const Polynomial multiples = value.quotient(Polynomial::of(atom));
      const bool inProduct = !multiples.asConstant();
      return std::tuple(multiples.terms().size(), inProduct, inProduct && Facts::isUniform(atom));
    });
  }

  std::vector<Summand> split(Polynomial rest) const {
    std::vector<Summand> summands;
    while (!rest.asConstant()) {
      const Expr atom = commonestAtom(rest);
      Polynomial factor = rest.quotient(Polynomial::of(atom));
      rest = rest - factor * Polynomial::of(atom);
      const bool negative = std::ranges::all_of(factor.terms(), [](const auto &term) { return term.second < 0; });
      const int64_t scale = factor.content();
      factor = factor.quotient(negative ? -scale : scale);
      Expr product = cast(fitsInt(atom) ? Type::I32 : Type::I64, atom);
      if (factor != 1) product = combine(Op::Mul, build(factor), product);
      if (scale != 1) product = combine(Op::Mul, product, build(scale));
      summands.push_back({product, negative});
    }
    if (const int64_t offset = rest.constantTerm()) summands.push_back({build(std::abs(offset)), offset < 0});
    return summands;
  }

  const Facts *facts_;
};

} // namespace

Expr Facts::toExpr(const Polynomial &value) const { return Builder(this).build(value); }

Expr Facts::toWideExpr(const Polynomial &value) { return cast(Type::I64, Builder(nullptr).build(value)); }

} // namespace warpsmith::facts
