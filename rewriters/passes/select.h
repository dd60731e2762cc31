// select: a branch that swaps two integers when they are out of order becomes a minimum and a maximum. A sort made of
// these is a network without branches, and the compiler drops the half of each step that the result does not need.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

void swapsToMinMax(Program &program);

} // namespace warpsmith::rewrite
