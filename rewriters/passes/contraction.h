// Pins which multiplies are fused into adds. The compiler decides that afresh for rewritten code, and another choice
// gives other float bits, so every candidate spells out the choice that the original was compiled to.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// One entry for each add or subtract that has a product as an operand, in the order of the source, and a last one
/// so that it is never empty: an empty one pins nothing.
using Contraction = std::vector<uint8_t>;

/// Ways in which nvcc may have compiled the kernel, the likeliest first and at most `limit`. There is one, and it is
/// empty, if the kernel has no float product or `fusing` is false, as under -fmad=false.
std::vector<Contraction> likelyContractions(const ir::Kernel &kernel, bool fusing, size_t limit);

/// Replaces the float products of `body`, a kernel's as lifted, by Fma and RoundedMul.
void pinContraction(ir::Block &body, const Contraction &contraction);

} // namespace warpsmith::rewrite
