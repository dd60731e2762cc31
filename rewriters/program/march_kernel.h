// The code of a march, and the sizes of its tile. Sides count as in Stencil.
#pragma once

#include "rewriters/program/stencil.h"

namespace warpsmith::rewrite {

int pointsInTile(const March &march, size_t side);
/// Those whose results are right after the last step.
int pointsOwned(const Stencil &stencil, const March &march, size_t side);
/// Whether shared memory has room for that many copies of what the threads exchange on a trip.
bool fitsShared(const Stencil &stencil, const March &march, int copies);

/// Blocks take tiles along x and y, and slabs of `depth` planes along z.
ir::Block marchingKernel(Program &work, const Stencil &stencil, const March &march, const ir::Var &depth);

} // namespace warpsmith::rewrite
