// Gives a thread to each trip of a long loop, as when a thread walks a row, a triangle's row or a chunk of an array.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// The loop's trips must be independent, and only declarations and stores may stand around it. Returns whether it
/// added an axis.
bool loopToAxis(Program &program);

} // namespace warpsmith::rewrite
