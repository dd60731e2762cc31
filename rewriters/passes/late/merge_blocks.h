// merge-blocks: several blocks of at most a warp run as one, and their barriers become those of a warp.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void mergeBlocks(Program &program);

} // namespace warpsmith::rewrite
