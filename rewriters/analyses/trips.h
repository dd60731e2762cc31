// Whether the trips of one thread's loop can run as separate points of the nest.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// An axis that was a loop, and how far apart one thread's trips were.
struct LoopAxis {
  ir::Var index;
  Polynomial stride;
};

/// The loop that is the statement, if it carries no variable from trip to trip.
ir::For *loopWithoutState(ir::Stmt &stmt);

/// The body's other statements.
ir::Block around(const ir::For &loop, const ir::Block &body);

/// Whether no store of the body reaches another buffer that the body uses. May add preconditions, as do the others.
bool separateWrittenBuffers(Program &program);

/// Whether all that one trip touches of `memory` lies closer together than the thread's trips do, or in a column of its
/// own. `loops` has the outermost first.
bool tripsAreApart(Program &program, const ir::Var &memory, const std::vector<LoopAxis> &loops);

/// For a loop that is still in the body, and a `memory` with rows and columns: whether an element that one trip touches
/// is out of reach of the other trips, and of the statements around the loop. It sees through mirrored stores.
bool tripsMeetNowhere(Program &program, const ir::Var &memory, const ir::For &loop);

} // namespace warpsmith::rewrite
