// The loads and stores by which a loop walks along rows that differ from thread to thread, and which another thread
// could make for it, early or late.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

struct RowStreams {
  /// Loads that every trip makes, and the places that every trip stores to. They name the counter, `own`, and what is
  /// the same for all threads. A load's index may hold others.
  std::vector<ir::Expr> loads, stores;
  ir::VarSet own;
  /// Whether only the loop's bounds tell the rows apart, as in a sparse matrix. `own` is then empty.
  bool sharesRange = false;
  /// The loop's body, with a Local in the stead of each of those.
  ir::Block body;
  ir::VarMap<ir::Expr> standIns;
};

/// It adds the checks that keep the rows apart from what else the loop uses.
RowStreams rowStreamsOf(Program &program, const Facts &known, const ir::For &loop);

} // namespace warpsmith::rewrite
