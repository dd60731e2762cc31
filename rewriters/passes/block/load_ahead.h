// Starts all the loads of a strip of trips before its first trip's work. The compiler moves no load past a branch, a
// call or a store that might reach it, so by itself it leaves one in flight for each thread.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// One trip of a loop, in two parts. Both name its counter, and `step`, which is its place in the strip.
struct SplitTrip {
  /// Declares the arrays that take the values from `loads` to `work`.
  ir::Block arrays;
  ir::Block loads;
  ir::Block work;
};

/// Moves into `loads` what no earlier trip of a strip of `length` can change or rule out. `program` has the loop in its
/// body, and gets the preconditions.
SplitTrip splitOffLoads(Program &program, const Facts &known, const ir::For &loop, const ir::Var &step, int length);

} // namespace warpsmith::rewrite
