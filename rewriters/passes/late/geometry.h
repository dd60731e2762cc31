// block-size, and the step from a loop nest back to a launch: threads take the interior's tiles, and the grid's first
// blocks take the border one point a thread, so that no warp runs both.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Makes Nest::body a whole kernel, in which built-in variables mean the new launch's.
/// Nothing if the sample has no whole tile, or would need a larger grid than CUDA allows.
std::optional<Geometry> launchNest(Program &program);

/// For a kernel that keeps the original's grid and block.
Geometry launchAsBefore(Program &program);

} // namespace warpsmith::rewrite
