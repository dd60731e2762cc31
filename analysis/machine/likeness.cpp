#include "analysis/machine/likeness.h"

#include "support/error.h"

#include <llvm/ADT/STLExtras.h>

namespace warpsmith::machine {
namespace {

using Kind = Value::Kind;

constexpr double kUnlike = -1, kPossible = 0.02, kSameKind = 0.3, kNearly = 0.9;

double fromOperands(double first, double second) {
  return first < 0 || second < 0 ? kUnlike : kNearly * (kSameKind + (1 - kSameKind) * (first + second) / 2);
}

} // namespace

bool Likeness::areEqual(const Ref &first, const Ref &second) const {
  const bool signsAgree = first.isNegated == second.isNegated;
  if (graphs_[0]->values[first.value].shape == graphs_[1]->values[second.value].shape) return signsAgree;
  const double estimate = estimates_[0][first.value];
  return estimate != 0 && areClose(signsAgree ? estimate : -estimate, estimates_[1][second.value]);
}

bool Likeness::mayBeAnything(int side, int value) const {
  const ValueGraph &graph = *graphs_.at(side);
  const Value &own = graph.values[value];
  return own.kind == Kind::Unknown || own.kind == Kind::Integer ||
         (own.kind == Kind::Load && (own.name.empty() || llvm::is_contained(graph.stored, own.name)));
}

/// Whether it would be a constant if loops were unrolled.
bool Likeness::mayBeFolded(int side, int value, int depth) const {
  const ValueGraph &graph = *graphs_.at(side);
  return depth == 0 || llvm::any_of(graph.alternativesOf({value}), [&](const Ref &one) {
           const Value &own = graph[one];
           if (own.kind == Kind::Parameter || own.kind == Kind::Load) return own.name.empty();
           return llvm::all_of(own.operands,
                               [&](const Ref &operand) { return mayBeFolded(side, operand.value, depth - 1); });
         });
}

double Likeness::compare(int first, int second, int depth) {
  // Every sum is held against every other, which for thousands of unrolled ones takes minutes.
  constexpr size_t kMostComparisons = 50'000'000, kMostPairs = 3'000'000;
  if (++comparisons_ > kMostComparisons || known_.size() > kMostPairs) throw Error(kTooManySums);
  if (areEqual({first}, {second}) || areEqual({first}, {second, true})) return 1;
  if (depth == 0) return kPossible;
  const uint64_t key = static_cast<uint64_t>(first) << 34 | static_cast<uint64_t>(second) << 4 | depth;
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const double likeness = compareAnew(first, second, depth);
  return known_[key] = likeness;
}

double Likeness::compareTerms(const std::array<Ref, 2> &first, const std::array<Ref, 2> &second, int depth) {
  const double leading = compare(first[0].value, second[0].value, depth);
  const double likeness =
      leading < 0 ? kUnlike : fromOperands(leading, compare(first[1].value, second[1].value, depth));
  // A sign may have moved into a choice or a table, so it rules nothing out.
  const bool signsAgree = llvm::all_of(std::array{0, 1}, [&](int term) {
    const Ref &one = first.at(term), &other = second.at(term);
    return areEqual(one, other) ||
           (one.isNegated == other.isNegated && !areEqual(one, {other.value, !other.isNegated}));
  });
  return signsAgree || likeness < 0 ? likeness : likeness * (1 - kSameKind);
}

double Likeness::compareAnew(int first, int second, int depth) {
  const Value &a = graphs_[0]->values[first], &b = graphs_[1]->values[second];
  double best = mayBeAnything(0, first) || mayBeAnything(1, second) ? kPossible : kUnlike;
  if (a.kind == Kind::Choice || b.kind == Kind::Choice) {
    // A constant that both may start from says little, so the mean counts beside the best.
    double total = 0;
    const std::vector<Ref> own = graphs_[0]->alternativesOf({first}), others = graphs_[1]->alternativesOf({second});
    const bool isFirstWider = own.size() >= others.size();
    for (const Ref &one : isFirstWider ? own : others) {
      double match = kUnlike;
      for (const Ref &other : isFirstWider ? others : own)
        match = std::max(match, isFirstWider ? compare(one.value, other.value, depth - 1)
                                             : compare(other.value, one.value, depth - 1));
      best = std::max(best, match);
      total += std::max(match, 0.0);
    }
    return best < 0 ? best : kNearly * (best + total / static_cast<double>(std::max(own.size(), others.size()))) / 2;
  }
  if (a.kind == b.kind && a.name == b.name && a.operands.size() == b.operands.size() && a.kind != Kind::Constant) {
    if (a.operands.empty()) return kSameKind;
    const std::array own{a.operands.front(), a.operands.back()};
    best =
        std::max({best, compareTerms(own, {b.operands.front(), b.operands.back()}, depth - 1),
                  a.name == "div" ? kUnlike : compareTerms(own, {b.operands.back(), b.operands.front()}, depth - 1)});
  }
  if (best >= 0) return best;

  constexpr int kDeepestFold = 4;
  if (a.kind != b.kind && ((a.kind == Kind::Constant && mayBeFolded(1, second, kDeepestFold)) ||
                           (b.kind == Kind::Constant && mayBeFolded(0, first, kDeepestFold))))
    return kPossible;
  // A factor may have turned out to be 1.
  for (size_t factor = 0; factor < 2; ++factor) {
    const auto mayBeUnit = [&](int side, const Value &value) {
      return value.kind == Kind::Product && (*graphs_.at(side))[value.operands[factor]].kind != Kind::Constant &&
             mayBeFolded(side, value.operands[factor].value, kDeepestFold);
    };
    if (mayBeUnit(0, a)) best = std::max(best, kSameKind * compare(a.operands[1 - factor].value, second, depth - 1));
    if (mayBeUnit(1, b)) best = std::max(best, kSameKind * compare(first, b.operands[1 - factor].value, depth - 1));
  }
  return best < 0 ? kUnlike : best;
}

} // namespace warpsmith::machine
