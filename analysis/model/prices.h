// What nvcc makes of each operation, in instructions.
#pragma once

#include "analysis/model/cost.h"
#include "analysis/model/trace.h"

namespace warpsmith::model {

/// Fractions allow for operations that often share an instruction, such as an integer multiply and add.
Instructions priceOf(const Operation &operation);

/// A function or a division counts as one, an FMA as two.
double flopsOf(const ir::Node &node);

/// Adds `times` times `more`.
void accumulate(Instructions &total, const Instructions &more, double times);

} // namespace warpsmith::model
