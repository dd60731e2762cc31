// nvcc works out a maths function of constants itself, with other bits than the GPU would give. So an argument has to
// stay as constant, or as unknown to the compiler, as it is in the original.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::facts {

/// Sets Node::runTimeOperands throughout a lifted body. Gives a call of which it cannot tell who computes it, if there
/// is one. `approximates` says whether the flags turn functions and divisions into the GPU's approximations.
std::optional<Reason> markRunTimeOperands(ir::Block &body, bool approximates);

/// Works out the constant operands of functions and divisions, which nvcc would no longer see through once products
/// are rounded.
void foldConstantArguments(ir::Block &body);

/// Wraps each marked operand that may have become a constant, or a root under a 1, in a call of kAtRunTime.
void hideNewConstants(ir::Block &body);

/// For numerics that allow other bits.
void forgetRunTimeOperands(ir::Block &body);

} // namespace warpsmith::facts
