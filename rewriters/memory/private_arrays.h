// privatize, for private arrays that are indexed by data and would otherwise live in local memory.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

/// An array of sums of which few are read keeps its terms, and adds up only those that a read asks for. An array of
/// small counts becomes bit fields of a few registers.
void keepTalliesInRegisters(Program &program);

/// Any others move to shared memory, with the threads' copies interleaved so that each thread has its own bank.
void moveArraysToSharedMemory(Program &program);

} // namespace warpsmith::rewrite
