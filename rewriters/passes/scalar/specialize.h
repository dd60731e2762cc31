// specialize: fixes the small integers that shape a kernel's loops and indices (radii, channel counts) at their values
// in the sample, and merges pointers that are equal there. Sizes stay variable. It loses only the launches with other
// values, which the launcher turns away.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void specialize(Program &program);

} // namespace warpsmith::rewrite
