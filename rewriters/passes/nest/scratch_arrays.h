// Declares a thread's arrays inside the loops that only use them as scratch space, as C89 style does not. Such an array
// then no longer seems to carry values from trip to trip.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void sinkScratchArrays(Program &program);

} // namespace warpsmith::rewrite
