// The part of `prefetch` that gives each thread neighbouring cells to fill, which `vectorize` then loads at once.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void widenFills(Program &program);

} // namespace warpsmith::rewrite
