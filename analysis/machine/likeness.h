// How alike two values are, one from each of two compilations of the same computation.
#pragma once

#include "analysis/machine/estimates.h"

#include <unordered_map>

namespace warpsmith::machine {

inline constexpr const char *kTooManySums = "it has too many sums of products to match them one by one";

class Likeness {
public:
  /// Both must outlive it.
  Likeness(const ValueGraph &first, const ValueGraph &second)
      : graphs_{&first, &second}, estimates_{estimatesOf(first), estimatesOf(second)} {}

  /// Whether they are computed alike, or come to the same number. Signs count.
  bool areEqual(const Ref &first, const Ref &second) const;

  /// 1 if they are computed alike, and less the more one compilation has to have unrolled, folded or forwarded what
  /// the other has not. Negative if they cannot be the same value. Throws Error once it has been asked too much.
  double of(const Ref &first, const Ref &second) { return compare(first.value, second.value, kDeepest); }

  /// For the operands of two sums, in this order.
  double ofTerms(const std::array<Ref, 2> &first, const std::array<Ref, 2> &second) {
    return compareTerms(first, second, kDeepest);
  }

private:
  static constexpr int kDeepest = 8;

  double compare(int first, int second, int depth);
  double compareAnew(int first, int second, int depth);
  double compareTerms(const std::array<Ref, 2> &first, const std::array<Ref, 2> &second, int depth);
  bool mayBeAnything(int side, int value) const;
  bool mayBeFolded(int side, int value, int depth) const;

  std::array<const ValueGraph *, 2> graphs_;
  std::array<std::vector<double>, 2> estimates_;
  std::unordered_map<uint64_t, double> known_;
  size_t comparisons_ = 0;
};

} // namespace warpsmith::machine
