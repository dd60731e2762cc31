// Replaces each read of shared memory by the value that was stored there, computed afresh.
#pragma once

#include "rewriters/analyses/staged_cells.h"

namespace warpsmith::rewrite {

struct Forwarding {
  /// The body is right only if none of these is left in it.
  Doubts doubts;
  /// Global memory that is now read later than it was.
  ir::VarSet sources;
};

/// For a body whose barriers have an order (barrier_order.h), whose coordinates are named, and whose shared arrays have
/// even cells. It drops the stores and the barriers.
Forwarding forwardStores(Program &program, const ir::VarMap<facts::Interval> &coordinates);

} // namespace warpsmith::rewrite
