// The part of `coalesce` for a kernel that keeps its barriers.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Renumbers a block's threads so that neighbours differ in threadIdx.y, if that saves memory requests.
bool turnBlock(Program &program);

} // namespace warpsmith::rewrite
