// stage-rows: where each thread walks a row of its own, its warp moves all 32 rows through shared memory, in coalesced
// pieces. Each thread still makes its own trips in their order, so rows may have any lengths and sums keep their bits.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void stageRows(Program &program);

} // namespace warpsmith::rewrite
