// coarsen: each thread computes a tile of points. The loops over the tile's lanes go inside the kernel's long loops, so
// that lanes share each trip's loads. It loses when the tile's registers leave too few threads to hide latency.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void coarsen(Program &program);

/// The position of the first axis that Schedule::tile applies to: a short leading axis is always taken whole.
size_t firstTiledAxis(const Program &program);

} // namespace warpsmith::rewrite
