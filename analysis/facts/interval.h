// Numeric ranges of integers.
#pragma once

#include "analysis/ir/expr.h"

#include <span>

namespace warpsmith::facts {

using Wide = __int128_t;

/// Both ends are included.
struct Interval {
  Wide low = 0;
  Wide high = 0;

  static Interval of(ir::Type type);
  bool within(const Interval &outer) const { return low >= outer.low && high <= outer.high; }
  bool fits(ir::Type type) const { return within(of(type)); }
};

Interval operator+(const Interval &a, const Interval &b);
Interval operator*(const Interval &a, const Interval &b);
Interval hull(const Interval &a, const Interval &b);

/// The range of an integer node that is not a variable, given those of its operands (any, where they are floats).
Interval rangeOfNode(const ir::Node &node, std::span<const Interval> operands);

} // namespace warpsmith::facts
