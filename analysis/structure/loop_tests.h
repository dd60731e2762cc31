// Moves the test that ends a loop into the loop's condition, wherever it was written.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// `before`, `loop` and `after` do what the original loop did, provided that `loop` has no Break of its own.
struct TestedLoop {
  ir::Block before;
  ir::While loop;
  ir::Block after;
  /// As in a do loop, the condition is not tested before the first trip.
  bool makesOneTrip = false;
};

/// A loop that begins by breaking has that test as part of its condition.
void absorbLeadingBreak(ir::While &loop);

/// For tests that step a variable, as `n--` and `++i < n` do, and for those that end the body. Others stay in the body.
TestedLoop withTestInCondition(const ir::While &loop);

} // namespace warpsmith::structure
