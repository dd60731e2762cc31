// A part of hoist: an array that every thread fills alike, such as a palette or a filter's weights, is filled once for
// each block, in shared memory.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void shareCommonArrays(Program &program);

} // namespace warpsmith::rewrite
