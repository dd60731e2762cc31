// Pieces of the code that a whole block runs before and after its tiles.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Of the new launch.
int threadsPerBlock(const Program &program);

/// The same as an int of the kernel.
ir::Expr threadsInBlock();

/// The thread's number in its block, an int.
ir::Expr rankInBlock();

/// The same for the body of a nest whose axes have teams.
Polynomial rankInTeams(const std::vector<Axis> &axes);

/// A loop in which the block's threads share out the values of `counter` in [begin, end).
ir::Stmt sharedOut(const ir::Var &counter, int64_t begin, int64_t end, ir::Block body);

inline ir::Expr asInt(int64_t value) { return ir::integer(ir::Type::I32, value); }

/// `place` is a Variable or a Load.
ir::Stmt assignmentTo(const ir::Expr &place, const ir::Expr &value);

ir::Stmt barrier();
/// Among the lanes of `mask`, or else among all.
ir::Stmt warpBarrier(const ir::Expr &mask = nullptr);

/// The lanes that run the same point of a spread nest as this one; null if that is the whole warp.
ir::Expr maskOfSharers(const Nest &nest);

/// Declares `result` by a shuffle, such as "__shfl_up_sync", among the lanes of `mask`, or else among all.
ir::Stmt shuffle(const char *name, const ir::Var &result, const ir::Expr &value, const ir::Expr &distance,
                 const ir::Expr &mask = nullptr);

/// The same by a vote, such as "__all_sync".
ir::Stmt vote(const char *name, const ir::Var &result, const ir::Expr &condition, const ir::Expr &mask = nullptr);

using Combiner = std::function<ir::Expr(const ir::Expr &, const ir::Expr &)>;

/// Leaves the combination of the whole warp's values in each lane's `partial`; or that of each
/// aligned group of `lanes`, which `mask` names.
ir::Stmt acrossWarp(const ir::Var &partial, const Combiner &combine, int lanes = kWarpSize,
                    const ir::Expr &mask = nullptr);

/// With room for each array's alignment.
int64_t staticSharedBytes(const ir::Block &body);

/// A new shared array, or null if it would exceed the budget, by default the target's. It is aligned for the widest
/// accesses.
ir::Var allocateShared(Program &program, std::string name, ir::Type type, int64_t count,
                       std::optional<int64_t> budget = {});

} // namespace warpsmith::rewrite
