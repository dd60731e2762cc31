// constant: an array that every thread fills with the same constants and only reads becomes one static table.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void shareConstantTables(Program &program);

/// Moves the tables that are still read, once known entries have folded away, to Schedule::tableHome. Constant memory
/// suits an index that a warp agrees on, and shared memory one that is data.
void placeTables(Program &program);

} // namespace warpsmith::rewrite
