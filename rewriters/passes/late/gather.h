// gather: where neighbouring lanes of a warp make an atomic on one address, the first makes it for all of them.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void gatherAtomics(Program &program);

} // namespace warpsmith::rewrite
