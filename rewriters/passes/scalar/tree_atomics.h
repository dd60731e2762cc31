// shuffle: a tree that only feeds an atomic of its own operation becomes an atomic in each thread. That makes the
// launch a loop nest, whose atomics `privatize` gathers.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void treesToAtomics(Program &program);

/// Left as they are, so many atomics would be slow, and for floats inaccurate.
bool hasGatheredItsAtomics(const Program &program);

} // namespace warpsmith::rewrite
