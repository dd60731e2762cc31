// Turns tests of a thread's position into bounds of the loop nest.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// A start or an exclusive limit of an axis.
struct AxisBound {
  Polynomial value;
  bool isLimit;

  void addTo(Span &span) const { (isLimit ? span.limits : span.starts).push_back(value); }
};

/// The bound at which `slope * index + rest >= 0` begins or ceases to hold, for an index that is not negative.
/// `rising` gives the sign of the slope, which is not zero.
AxisBound solveForAxis(const Polynomial &slope, const Polynomial &rest, bool rising);

/// Moves the guards that enclose the whole body into the axes' domains, and settles those.
/// False if the sample then has no thread with work.
bool absorbGuards(Program &program);

} // namespace warpsmith::rewrite
