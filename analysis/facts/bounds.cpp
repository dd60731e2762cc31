// Proofs that a polynomial is not negative, by replacing its atoms with their bounds from the inside out.
#include "analysis/facts/facts.h"

#include <algorithm>

namespace warpsmith::facts {
namespace {

using namespace ir;

constexpr int kMostProofSteps = 200;
constexpr int kMostEliminations = 32;

/// Whether a range's end says more than a 32-bit type does, and can be a coefficient.
bool isInformative(Wide end) { return end > -(1 << 30) && end < (1 << 30); }

} // namespace

Expr Facts::nextToEliminate(const Polynomial &value, const Var &kept) const {
  Expr innermost;
  int innermostRank = -1;
  for (const Expr &atom : value.atoms()) {
    if (isUniform(atom) || (atom->op == Op::Variable && atom->variable == kept)) continue;
    const auto found = atom->op == Op::Variable ? bounded_.find(atom->variable) : bounded_.end();
    // The bounds of anything else may bring in counters, so it goes first.
    if (found == bounded_.end()) return atom;
    if (found->second.second > innermostRank)
      std::tie(innermost, innermostRank) = std::pair(atom, found->second.second);
  }
  return innermost;
}

std::vector<Polynomial> Facts::boundsOf(const Expr &atom, bool upper) const {
  std::vector<Polynomial> bounds;
  const std::vector<Expr> &operands = atom->operands;
  if (atom->op == Op::Variable && bounded_.contains(atom->variable)) {
    const Bounds &known = bounded_.at(atom->variable).first;
    bounds = upper ? known.upper : known.lower;
  } else if (atom->op == (upper ? Op::Min : Op::Max) && isStable(atom)) {
    bounds = {valueOf(operands[0]), valueOf(operands[1])};
    if (isUniform(bounds[1])) std::swap(bounds[0], bounds[1]);
  } else if (upper && (atom->op == Op::ThreadIdx || atom->op == Op::BlockIdx)) {
    bounds = {Polynomial::of(builtin(atom->op == Op::ThreadIdx ? Op::BlockDim : Op::GridDim, atom->dimension)) - 1};
  } else if (upper && atom->op == Op::Rem && isStable(operands[1]) && rangeOf(operands[1]).low > 0) {
    bounds = {valueOf(operands[1]) - 1};
  }
  const Interval range = rangeOf(atom);
  if (const Wide end = upper ? range.high : range.low; isInformative(end))
    bounds.emplace_back(static_cast<int64_t>(end));
  return bounds;
}

// With q = n / d, d * q lies in [n - d + 1, n]. Scaling by d keeps the sign and removes q.
std::optional<Polynomial> Facts::withoutDivision(const Polynomial &value, const Expr &atom) const {
  if ((atom->op != Op::Div && atom->op != Op::Shr) || !isStable(atom)) return std::nullopt;
  const auto operand = integerValue(atom->operands[1]);
  const auto coefficient = value.coefficientOf(atom).value_or(Polynomial::of(atom)).asConstant();
  if (!operand || *operand < 1 || *operand > (atom->op == Op::Shr ? 16 : 65536) || !coefficient) return std::nullopt;
  const int64_t divisor = atom->op == Op::Shr ? int64_t{1} << *operand : *operand;
  const Polynomial numerator = valueOf(atom->operands[0]);
  if (!provesNonNegative(numerator)) return std::nullopt;
  return value.replaced(atom, 0) * divisor + *coefficient * (*coefficient > 0 ? numerator - divisor + 1 : numerator);
}

bool Facts::proves(const Polynomial &value, int &stepsLeft) const {
  if (rangeOf(value).low >= 0) return true;
  const Expr atom = nextToEliminate(value, nullptr);
  if (!atom) {
    // Only a fact that cancels a term can help.
    return std::ranges::any_of(context_.nonNegative, [&](const Polynomial &fact) {
      const auto isShared = [&](const auto &term) { return !term.first.empty() && value.terms().contains(term.first); };
      return std::ranges::any_of(fact.terms(), isShared) && rangeOf(value - fact).low >= 0;
    });
  }
  const auto coefficient = value.coefficientOf(atom);
  if (--stepsLeft < 0 || !coefficient) return false;
  if (const auto scaled = withoutDivision(value, atom); scaled && proves(*scaled, stepsLeft)) return true;
  const bool rising = proves(*coefficient, stepsLeft);
  if (!rising && !proves(-*coefficient, stepsLeft)) return false;
  return std::ranges::any_of(boundsOf(atom, !rising),
                             [&](const Polynomial &bound) { return proves(value.replaced(atom, bound), stepsLeft); });
}

bool Facts::provesNonNegative(const Polynomial &value) const {
  return assuming({}, [&] {
    try {
      int stepsLeft = kMostProofSteps;
      return proves(value, stepsLeft);
    } catch (const std::overflow_error &) {
      return false;
    }
  });
}

bool Facts::holdsNonNegative(const Polynomial &value) const {
  if (provesNonNegative(value)) return true;
  if (!assumer_) return false;
  // The assumer reasons with these facts too, and must not lean on itself.
  const Assumer *assumer = assumer_;
  Commitment commitment = assuming({}, [&] { return (*assumer)(value); });
  if (!commitment) return false;
  pending_.push_back(std::move(commitment));
  return true;
}

std::optional<Polynomial> Facts::eliminate(Polynomial value, const Var &kept, bool mayScale) const try {
  for (int step = 0; step < kMostEliminations; ++step) {
    const Expr atom = nextToEliminate(value, kept);
    if (!atom) return value;
    if (auto scaled = mayScale ? withoutDivision(value, atom) : std::nullopt) {
      value = std::move(*scaled);
      continue;
    }
    const auto coefficient = value.coefficientOf(atom);
    if (!coefficient) return std::nullopt;
    const bool falling = provesNonNegative(-*coefficient);
    const bool rising = !falling && holdsNonNegative(*coefficient);
    if (!rising && !falling && !holdsNonNegative(-*coefficient)) return std::nullopt;
    std::vector<Polynomial> bounds = boundsOf(atom, !rising);
    // The inner limit of a clamp holds too, as long as the outer one lies beyond it.
    if (bounds.empty() && atom->op == (rising ? Op::Min : Op::Max) && isStable(atom)) {
      const int sign = rising ? 1 : -1;
      Polynomial inner = valueOf(atom->operands[0]) * sign, outer = valueOf(atom->operands[1]) * sign;
      if (!isUniform(outer)) std::swap(inner, outer);
      const std::optional<Polynomial> limit = isUniform(outer) ? eliminate(inner, nullptr, false) : std::nullopt;
      if (limit && holdsNonNegative(outer - *limit)) bounds = {*limit * sign};
    }
    if (bounds.empty()) return std::nullopt;
    value = value.replaced(atom, bounds.front());
  }
  return std::nullopt;
} catch (const std::overflow_error &) {
  return std::nullopt;
}

std::optional<Polynomial> Facts::lowerBound(const Polynomial &value, const Var &kept) const {
  return eliminate(value, kept, false);
}

std::optional<Polynomial> Facts::sufficientCondition(const Polynomial &value, const Var &kept) const {
  return eliminate(value, kept, true);
}

} // namespace warpsmith::facts
