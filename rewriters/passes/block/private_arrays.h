// privatize, for private arrays that are indexed by data and would otherwise live in local memory.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// See deferred_sums.h and packed_counts.h.
void keepTalliesInRegisters(Program &program);

/// Any others move to shared memory, with the threads' copies interleaved so that each thread has its own bank.
void moveArraysToSharedMemory(Program &program);

} // namespace warpsmith::rewrite
