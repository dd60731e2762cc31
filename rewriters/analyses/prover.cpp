#include "rewriters/analyses/prover.h"

#include "rewriters/analyses/access.h"
#include "rewriters/core/simplify_expr.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {

using namespace ir;

namespace {

constexpr int kMostCases = 4;

} // namespace

Expr asChoice(const Expr &atom) {
  if (atom->op == Op::Select) return atom;
  if (atom->op != Op::Min && atom->op != Op::Max && atom->name != "abs") return nullptr;
  const Expr &a = atom->operands.front(), &b = atom->operands.back();
  if (atom->op == Op::Call) return select(lt(a, 0), unary(Op::Neg, a), a);
  return select(binary(atom->op == Op::Min ? Op::Lt : Op::Gt, a, b), a, b);
}

void Prover::learn(const Expr &condition) {
  if (condition->op == Op::LogicalAnd) {
    for (const Expr &operand : condition->operands) learn(operand);
  } else if (condition->op == Op::Variable || condition->op == Op::Not) {
    const Expr test =
        condition->op == Op::Not ? negate(known_.expand(condition->operands[0])) : known_.expand(condition);
    if (test->op == Op::LogicalAnd || isComparison(test->op)) learn(test);
  } else if (!known_.isStable(condition)) {
    return;
  } else if (condition->op == Op::Eq || condition->op == Op::Ne) {
    learnFromEquality(condition);
  } else if (const auto slack = slackOf(condition, known_)) {
    slacks_.push_back(*slack);
  }
}

/// `x != 0` says that x is at least 1, if it cannot be less than 0.
void Prover::learnFromEquality(const Expr &test) {
  if (!isInteger(test->operands[0]->type)) return;
  const Polynomial excess = known_.valueOf(test->operands[0]) - known_.valueOf(test->operands[1]);
  for (const Polynomial &distance : {excess, -excess}) {
    const auto isOneSided = [&] { return known_.holdsNonNegative(distance); };
    if (test->op == Op::Eq)
      slacks_.push_back(distance);
    else if (known_.dependsOnAxis(test) && known_.assuming(assumer_, isOneSided))
      slacks_.push_back(distance - 1);
  }
}

bool Prover::holds(const Polynomial &value) const {
  const auto isProved = [&](const Polynomial &slack) { return known_.provesNonNegative(value - slack); };
  if (std::ranges::any_of(slacks_, isProved)) return true;
  Polynomial goal = value;
  for (const Expr &atom : value.atoms()) {
    if (const Expr choice = asChoice(atom); choice && known_.isStable(atom) && holdsEitherWay(value, atom, choice))
      return true;
    if (atom->op == Op::Rem && known_.isStable(atom) && holdsForRemainder(value, atom)) return true;
    // The same claim about an integer, with the room that a quotient's rounding needs.
    const Expr divisor = isQuotient(atom) && !Facts::isUniform(atom) ? divisorOf(atom) : nullptr;
    if (const int64_t factor = divisor ? integerValue(divisor).value_or(0) : 0; factor > 1)
      goal = value * factor + (factor - 1);
  }
  const auto isAssumed = [&](const Polynomial &claim) {
    return known_.assuming(assumer_, [&] { return known_.holdsNonNegative(claim); });
  };
  return std::ranges::any_of(slacks_ | std::views::reverse,
                             [&](const Polynomial &slack) { return isAssumed(value - slack); }) ||
         isAssumed(goal);
}

Prover Prover::inCase() const {
  Prover inside = *this;
  ++inside.cases_;
  return inside;
}

/// A value that is linear in the remainder is least at one end of its range.
bool Prover::holdsForRemainder(const Polynomial &value, const Expr &atom) const {
  const Prover inside = inCase();
  const Polynomial largest = known_.valueOf(atom->operands[1]) - 1;
  return cases_ < kMostCases && value.coefficientOf(atom) && inside.holds(largest) &&
         inside.holds(value.replaced(atom, largest)) && inside.holds(value.replaced(atom, 0)) &&
         (inside.holds(value.replaced(atom, -largest)) || inside.holds(known_.valueOf(atom->operands[0])));
}

bool Prover::holdsEitherWay(const Polynomial &value, const Expr &atom, const Expr &choice) const {
  const auto holdsFor = [&](int arm) {
    Prover inside = inCase();
    inside.learn(arm == 1 ? choice->operands[0] : negate(choice->operands[0]));
    return inside.holds(value.replaced(atom, known_.valueOf(choice->operands[arm])));
  };
  return cases_ < kMostCases && holdsFor(1) && holdsFor(2);
}

} // namespace warpsmith::rewrite
