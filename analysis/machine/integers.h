// PTX's integer instructions on sample values, so that two spellings of one index give one number.
#pragma once

#include "analysis/machine/ptx.h"

#include <cstdint>
#include <optional>

namespace warpsmith::machine {

/// Nothing for an instruction that is not modelled. `operands` are its sources.
std::optional<int64_t> evaluateInteger(const Instruction &instruction, const std::vector<int64_t> &operands);

/// Of the value in its last type, as in 32 for `add.s32`.
int bitsOf(const Instruction &instruction);

} // namespace warpsmith::machine
