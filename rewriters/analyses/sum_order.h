// A sum of float atomics has no order if many threads add to it. One that a single thread makes has its order, and
// keeps it.
#pragma once

#include "rewriters/analyses/trips.h"

namespace warpsmith::rewrite {

/// Whether the schedule's numerics let the atomics on `memory` be regrouped. `loops` are the axes that were loops.
/// It may add a precondition.
bool mayRegroup(Program &program, const ir::Var &memory, const std::vector<LoopAxis> &loops = {});

/// Fills in Program::orderedSums. Later passes hide which thread an atomic was in.
void findOrderedSums(Program &program);

/// Adds the precondition that there are enough of these contributors for their order to vary.
bool requireContention(Program &program, const Polynomial &contributors);

} // namespace warpsmith::rewrite
