// The code of a block's scan by shuffles: within each thread, within each warp, and over the warps' totals.
#pragma once

#include "rewriters/analyses/shared_scan.h"

namespace warpsmith::rewrite {

/// It starts and ends with a barrier. `rank` is the thread's, an int, and the block is made of whole warps.
ir::Block scanByShuffles(const SharedScan &scan, const ir::Expr &rank, int threads);

} // namespace warpsmith::rewrite
