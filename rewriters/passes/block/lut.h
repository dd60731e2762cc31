// lut: a costly function of one small integer (a byte, a difference of bytes, a window's offset) and of the launch's
// arguments becomes a table in shared memory. Each block fills it from the user's own expression, so it is exact. It
// loses where the function costs little more than the look-up.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void tabulate(Program &program);

} // namespace warpsmith::rewrite
