// Keeps a row that a point writes and then reads again in shared memory, so that only its last values are stored.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// For a program in which a warp runs each point. Returns the names of the buffers.
std::vector<std::string> cacheRows(Program &program);

} // namespace warpsmith::rewrite
