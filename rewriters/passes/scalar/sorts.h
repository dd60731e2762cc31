// select: a loop that sorts a small local array becomes a network that finds just the values that are read.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void sortsToNetworks(Program &program);

} // namespace warpsmith::rewrite
