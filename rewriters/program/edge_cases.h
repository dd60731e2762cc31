// Kernels that treat a grid's edges apart: they skip them by adding to an index, or give them branches of their own.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// Counts the axes as the cells that they store to are counted, where a kernel adds a margin to its threads' numbers.
void alignWithCells(Program &work, Nest &nest);

/// Ends each axis where every branch has stopped storing, if that is not past the end of the grid.
void narrowToStores(Program &work, Nest &nest);

/// Spells each store whose tests fix its position as one to the point's own cell.
void spellOutOwnCells(Program &work, Nest &nest);

/// Likewise gives the loads of what a line writes the stride of its stores, under such tests and where they are
/// clamped.
void spellOutEdgeLoads(Program &work, Nest &line);

} // namespace warpsmith::rewrite
