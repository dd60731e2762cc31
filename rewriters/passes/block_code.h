// Pieces of the code that a whole block runs before and after its tiles.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

/// The shared memory that rewrites may take, leaving room for several blocks on a multiprocessor.
inline constexpr int64_t kSharedBudget = 24 << 10;

/// The thread's number in its block, an int.
ir::Expr rankInBlock();

/// A loop in which the block's threads share out the values of `counter` in [begin, end).
ir::Stmt sharedOut(const ir::Var &counter, int64_t begin, int64_t end, ir::Block body);

ir::Stmt barrier();

/// A new shared array, or null if it would exceed the budget.
ir::Var allocateShared(Program &program, std::string name, ir::Type type, int64_t count);

} // namespace warpsmith::rewrite
