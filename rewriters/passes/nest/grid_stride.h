// Makes each trip of a grid-stride loop a point of the loop nest, where the trips are independent.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Runs before guards are absorbed, while each axis still spans the launch's threads.
void parallelizeGridStrideLoops(Program &program);

} // namespace warpsmith::rewrite
