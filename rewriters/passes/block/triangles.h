// Splits a long loop whose range moves with an axis, so that a block's points have its middle part in common.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void splitTriangularLoops(Program &program);
bool hasStagedItsTiles(const Program &program);

} // namespace warpsmith::rewrite
