// Decides whether the differences in one region are within the numerics' tolerance, and words them.
#pragma once

#include "runtime/memory/layout.h"
#include "runtime/memory/values.h"
#include "runtime/replay/results.h"

namespace warpsmith::runtime {

/// What the reference's own runs showed of a region.
struct Baseline {
  BufferUse use;
  /// The largest finite magnitude that it wrote.
  double magnitude = 0;
  /// The largest finite distance between two of its runs.
  double noise = 0;
  std::uint64_t elementsWritten = 0;
  /// If those are all rounding noise, how far they move with the last bits of the input; otherwise 0.
  double roundingNoise = 0;
};

/// Whether what was written is only what is left when larger values cancel. `moved` is what became of it when the last
/// bits of inputs up to `largestInput` were changed.
bool isRoundingNoise(const Baseline &baseline, const Mismatch &moved, double largestInput);

/// Relative to the magnitude for floats, and absolute for integers.
double errorOf(const Mismatch &mismatch, const Baseline &baseline);

bool isTolerated(const Mismatch &mismatch, const Baseline &baseline, const Tolerance &tolerance);

/// `expected` and `actual` are the bits of the first elements that differ.
Difference describeMismatch(const Layout &layout, const Region &region, const Mismatch &mismatch,
                            const Baseline &baseline, std::uint64_t expected, std::uint64_t actual);

} // namespace warpsmith::runtime
