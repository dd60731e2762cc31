// The code of a march, and the sizes of its tile. Sides count as in Stencil.
#pragma once

#include "rewriters/program/stencil.h"

namespace warpsmith::rewrite {

int pointsInTile(const March &march, size_t side);
/// Those whose results are right after the last step.
int pointsOwned(const Stencil &stencil, const March &march, size_t side);
/// For two copies of what the threads exchange on a trip, so that one barrier serves it.
int64_t sharedBytesOf(const Stencil &stencil, const March &march);
/// Those of them that the launch has to ask for: none, or all if they are too many for a static array.
int64_t dynamicSharedBytesOf(const Stencil &stencil, const March &march);

/// Blocks take tiles along x and y, and slabs of `depth` planes along z.
ir::Block marchingKernel(Program &work, const Stencil &stencil, const March &march, const ir::Var &depth);

} // namespace warpsmith::rewrite
