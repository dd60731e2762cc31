// Boundary conditions that a launch with fewer axes than the grid applies to its faces, rows, columns or single cells.
#pragma once

#include "rewriters/loops/lattice.h"

namespace warpsmith::rewrite {

/// One nest for each of the launch's stores, in their order, over the cells that it writes.
/// `fields` are what the launches over the grid write. Throws Refusal.
std::vector<Nest> edgesOf(Program &work, const Nest &launch, const std::vector<Lattice::Field> &fields);

} // namespace warpsmith::rewrite
