// coalesce: reshapes the loop nest so that neighbouring threads touch neighbouring addresses. It makes an axis of a
// loop with independent trips, recovers rows and columns from a flat index, puts the contiguous axis first, and
// collapses axes that only ever act as one.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void coalesce(Program &program);

/// Whether a flat launch may end within a row. If not, its body needs no test for that.
enum class LastRow : uint8_t { MayBeShort, WholeIfSampled };

/// Only recovers rows and orders the axes, which gives nests over the same data the same axes.
void normalizeAxes(Program &program, LastRow lastRow);

/// The bytes between what neighbours along `axis` access, for each global access, at the middle of the sample.
std::vector<int64_t> stepsAlong(const Program &program, const Axis &axis, bool storesOnly = false);

} // namespace warpsmith::rewrite
