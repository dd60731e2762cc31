// prefetch: a loop that fills shared memory on each trip loads the next trip's values while it works on this one's.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void prefetch(Program &program);

} // namespace warpsmith::rewrite
