// Finds out on the GPU which multiplies nvcc fused into adds in the original.
#pragma once

#include "rewriters/passes/contraction.h"
#include "tool/tune/gpu_bench.h"

namespace warpsmith::tool {

/// The likeliest contraction that gives the original's bits. If none does it is empty, which leaves the choice to the
/// compiler and the rest to verification.
rewrite::Contraction findContraction(const Workplace &place);

} // namespace warpsmith::tool
