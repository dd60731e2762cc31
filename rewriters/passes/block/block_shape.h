// The shape of the new launch's blocks.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

inline constexpr int kMostThreadsPerBlock = 256;

/// The schedule's block, with its threads spent on the dimensions that have work for them.
std::array<int, 3> fitBlock(const Program &program, const std::vector<int64_t> &threads);

/// Settles the block's shape ahead of the launch, and gives a Team to each axis that has more than one tile. False if
/// there are more of those than a block has dimensions, or none.
bool fixBlockShape(Program &program);

} // namespace warpsmith::rewrite
