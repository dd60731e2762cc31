// separate: an integer sum, minimum or maximum over a window is taken row by row, and then over the rows. A thread's
// outputs in neighbouring rows then compute the same partial results, which are shared. Alone it gains nothing.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void separateReductions(Program &program);

/// For `strength`: an unrolled loop gathers its part of a 64-bit total in 32 bits, where that fits.
void narrowTotals(Program &program);

/// Under `reorder`, a float window that is weighted by a mask in memory is summed row by row if the mask has rank one.
/// Each block checks that where the mask lives, and otherwise takes the window as it was.
void separateMasks(Program &program);

} // namespace warpsmith::rewrite
