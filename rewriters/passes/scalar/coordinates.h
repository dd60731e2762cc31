// Lets a pass reason about the threads of the original's block.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Has the launcher check that the block is the sample's, and spells its sizes as constants.
void fixOriginalBlock(Program &program, const std::string &purpose);

/// Fixes the block, and turns threadIdx into inner axes, whose ranges the analysis knows. Returns those ranges.
ir::VarMap<facts::Interval> nameCoordinates(Program &program);
/// Spells them as threadIdx again.
void restoreCoordinates(Program &program);

} // namespace warpsmith::rewrite
