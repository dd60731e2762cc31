// Turns jumps to the end of a block (return, continue, a switch's break) into structured control flow.
//
// While a kernel is being built, such a jump is an assignment to a label, which is a variable of type Void. Labels are
// resolved from the inside out, and none is left in a finished kernel.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// `flagName` names the Bool that is used where branches alone cannot express the jump.
ir::Var makeLabel(std::string flagName);
ir::Assign exitTo(const ir::Var &label);

/// Whether control can reach the end of `block` without a jump.
bool fallsThrough(const ir::Block &block);

/// Removes the jumps to `label`, which stands for the end of `block`.
void resolveExits(ir::Block &block, const ir::Var &label);

} // namespace warpsmith::structure
