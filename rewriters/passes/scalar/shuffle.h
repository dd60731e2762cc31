// shuffle: a shared-memory tree is folded by one warp in registers, in the same order, and a scan of integers is
// done by shuffles.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void useShuffles(Program &program);

/// The program for the sample's block alone, if it has barriers and that block is at least a warp.
std::optional<Program> withTracedBlock(const Program &program);

} // namespace warpsmith::rewrite
