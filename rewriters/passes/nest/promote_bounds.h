// promote for a loop's bound: one that is read from memory on every trip is read once, which makes the loop counted.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void promoteBounds(Program &program);
/// An uncounted loop with an atomic might be a lock, and keeps a kernel from having axes. So this runs before the nest
/// is lifted, although whole allocations must then be apart.
void promoteBoundsAroundAtomics(Program &program);

} // namespace warpsmith::rewrite
