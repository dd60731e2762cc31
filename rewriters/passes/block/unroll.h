// unroll: unrolls short loops whole, and cuts long ones into unrolled strips, so that their loads have fixed distances
// and can be shared and widened. More unrolling can lose, to registers and the instruction cache.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Writes out the trips of short loops that compute where to read (`k / 3`, a table of offsets, their own counters)
/// or skip some taps, which leaves plain indices. It runs before the border is split.
void expandIrregularLoops(Program &program);

void unroll(Program &program);

/// A copy of the body for each trip of a loop with constant bounds.
ir::Block writtenOut(const ir::For &loop, int64_t trips);

/// Returns a loop over unrolled strips of `length` trips, and leaves `loop`, whose step is 1, with those left over.
ir::For cutIntoStrips(ir::For &loop, int length, const Facts &known);

/// Roughly the instructions that the block comes to, once its Full loops are unrolled.
int64_t unrolledSize(const ir::Block &block, const Facts &known);

} // namespace warpsmith::rewrite
