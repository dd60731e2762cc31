// A part of strength: library calls whose operands rule out most of what they test for.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// `powf` with a whole exponent loses its branches, so that several overlap. A float that is clamped to a byte's range
/// and truncated takes one saturating conversion.
void shortenCalls(Program &program);

} // namespace warpsmith::rewrite
