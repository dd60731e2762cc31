// tensor: a nest of matrix-product shape becomes a kernel of `mma.sync` instructions.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Schedule::block gives the warps across and down a block's tile, and Schedule::repeat the instructions down a warp's.
void useTensorCores(Program &program);

} // namespace warpsmith::rewrite
