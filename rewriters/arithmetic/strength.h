// strength: integer divisions become multiplications, and 64-bit arithmetic whose values fit becomes 32-bit. All of it
// is exact. It hides indices from the analysis, so it runs after the passes that need them.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

void reduceStrength(Program &program);

} // namespace warpsmith::rewrite
