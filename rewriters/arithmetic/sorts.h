// select: a loop that sorts a small local array becomes a network that finds just the values that are read.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

void sortsToNetworks(Program &program);

} // namespace warpsmith::rewrite
