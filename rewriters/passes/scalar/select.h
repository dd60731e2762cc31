// select: a branch that swaps two integers when they are out of order becomes a minimum and a maximum. A sort made of
// these is a network without branches, and the compiler drops the half of each step that the result does not need.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void swapsToMinMax(Program &program);

/// A short branch on the data that only sets scalars computes both sides and chooses, so that a warp does not diverge.
void branchesToSelects(Program &program);

} // namespace warpsmith::rewrite
