// Boundary conditions that a line of threads applies to rows and columns of a plane, or one thread to single cells.
#pragma once

#include "rewriters/loops/lattice.h"

namespace warpsmith::rewrite {

/// One nest for each of the line's stores, in their order, over the row, the column or the cell that it writes.
/// `fields` are what the launches over the grid write. Throws Refusal.
std::vector<Nest> edgesOf(Program &work, const Nest &line, const std::vector<Lattice::Field> &fields);

} // namespace warpsmith::rewrite
