// simd: two of a tile's lanes share a register, in 16-bit halves, for chains of minima and maxima of bytes and shorts,
// and of arithmetic on halves. Other statements run once for each of the two. It loses where there is more packing.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void packLanes(Program &program);

/// Sums of bytes, and of products of two, take four trips of an unrolled loop in one `__dp4a`.
void packByteProducts(Program &program);

/// Counts of equal or unequal bytes, and sums of their absolute differences, take four pairs at a time likewise.
void packByteComparisons(Program &program);

/// Has bytes taken out of their words in a way that the compiler undoes where they are put back.
void keepWordsWhole(ir::Block &body);

/// Two sums that grow side by side and stay below 2^16, as a window's red and blue do, share a register.
void pairSums(Program &program);

} // namespace warpsmith::rewrite
