// How the threads of a body depend on each other. Barriers divide it into phases, each a parallel loop over the block.
#pragma once

#include "rewriters/core/nest.h"

namespace warpsmith::rewrite {

struct Cooperation {
  /// The largest group whose threads depend on each other.
  Level level;
  /// The first thing in the body that ties threads together.
  Reason reason;
};

/// Nothing if each thread could run by itself, in any order.
std::optional<Cooperation> cooperationIn(const ir::Block &body);

/// Whether the statement itself waits for other threads, or for any other reason lets no access pass it.
bool synchronizes(const ir::Stmt &stmt);
/// Whether it is a barrier of the block that gives no result.
bool isBarrier(const ir::Stmt &stmt);
/// Whether it is one, or has one inside it.
bool holdsBarrier(const ir::Stmt &stmt);
/// Whether it is a shuffle, a vote or a barrier of a warp.
bool isWarpEffect(const ir::Stmt &stmt);

/// A shared array with cells of different sizes, which could overlap without sharing an offset; or null.
ir::Var findUnevenArray(const ir::Block &body);

/// The positions of the statements that end a phase: barriers, and loops or branches that have phases of their own.
std::vector<size_t> phaseBoundaries(const ir::Block &body);

} // namespace warpsmith::rewrite
