// A part of separate: a lane takes an integer sum over a window from the lane before it, with the term that enters and
// without the one that leaves. Sums wrap, so that is exact.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void slideSums(Program &program);

} // namespace warpsmith::rewrite
