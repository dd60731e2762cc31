// Makes each trip of a loop, above all a grid-stride loop, a point of the loop nest, where the trips are independent.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

/// Runs before guards are absorbed, while each axis still spans the launch's threads.
void parallelizeGridStrideLoops(Program &program);

/// Adds an axis for a long loop that is all of the body, as when a thread walks a row. Returns whether it did.
bool parallelizeFinalLoop(Program &program);

} // namespace warpsmith::rewrite
