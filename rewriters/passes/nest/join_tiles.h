// Undoes the tiling of a nest: a tile's number and the place within it become one index again.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// For any two axes that are added up so, such as a thread's x and its block's y.
void joinTiledAxes(Program &program);

/// For a loop that holds nothing but a short one. The trips that pad the last tile get a loop of their own.
void joinTiledLoops(Program &program);

} // namespace warpsmith::rewrite
