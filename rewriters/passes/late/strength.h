// strength: integer divisions become multiplications, and 64-bit arithmetic whose values fit becomes 32-bit. All of it
// is exact. It hides indices from the analysis, so it runs after the passes that need them.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void reduceStrength(Program &program);

/// `sincos` reduces the angle once, and then takes the steps of `sin` and of `cos`, so the bits are theirs.
void pairSinesWithCosines(Program &program);

/// A window's sum of bytes is divided by a constant in one product. It runs while the sums are still scalars.
void divideSmallSums(Program &program);

} // namespace warpsmith::rewrite
