// A copy of a whole grid, as a launch over its cells: with all the members of each, and with any padding of its rows.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// `copy` is a line over the copied elements. It stays so unless they are whole rows of cells that `grid` stores to.
void spreadOverCells(Program &work, Nest &copy, const Nest &grid);

} // namespace warpsmith::rewrite
