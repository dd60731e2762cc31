// promote: keeps in a register an element of global memory that a thread updates again and again, and unrolls the
// loops that index a small private array, so that it too lives in registers.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void promote(Program &program);

/// For one buffer alone. Returns whether any of its elements now stay in registers.
bool promoteBuffer(Program &program, const ir::Var &buffer);

} // namespace warpsmith::rewrite
