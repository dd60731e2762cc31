// Bounds on floats, from the integers that they are made of, clamps, and functions with bounded results.
#pragma once

#include "analysis/facts/facts.h"

namespace warpsmith::facts {

/// No value that `body` stores in `memory` is larger in magnitude, apart from rounding. It may be infinite.
double largestStored(const ir::Block &body, const ir::Var &memory, const Facts &known);

} // namespace warpsmith::facts
