// PTX's integer instructions on sample values, so that two spellings of one index give one number.
#pragma once

#include "analysis/machine/ptx.h"

#include <cstdint>
#include <optional>

namespace warpsmith::machine {

/// Nothing for an instruction that is not modelled. `operands` are its sources.
std::optional<int64_t> evaluateInteger(const Instruction &instruction, const std::vector<int64_t> &operands);

/// Stands for a choice. It depends on both numbers, so that indices which the sample clamps alike stay apart, and it
/// follows them through sums and products, so that it does not matter where a compiler puts the choice.
int64_t chosenNumber(int64_t taken, int64_t other);

/// Of the value in its last type, as in 32 for `add.s32`.
int bitsOf(const Instruction &instruction);

} // namespace warpsmith::machine
