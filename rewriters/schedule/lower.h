// The order of the passes.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

/// Runs the passes that the program's schedule asks for, up to the choice of a launch.
void runPasses(Program &program);

} // namespace warpsmith::rewrite
