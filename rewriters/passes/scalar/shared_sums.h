// A part of unstage: counts and sums that a block gathers by shared atomics, only to add them to global memory, go
// there directly. The launch is then a loop nest, whose atomics privatize gathers again for far more points at a time.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void sendSharedSums(Program &program);

/// Sent one by one, the parts of a total of floats would each be flushed if they are denormal.
bool hasGatheredItsFloats(const Program &program);

} // namespace warpsmith::rewrite
