// parallel-reduce: a warp takes each point whose thread walked along a row, and its lanes share the trips, so that
// loads are coalesced and there are 32 times the threads. It loses where rows are short, or the code around the loops
// is long, since every lane runs that.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void spreadOverWarps(Program &program);

} // namespace warpsmith::rewrite
