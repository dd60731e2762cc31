// pad: a gap after each row of a shared array, so that a warp's accesses fall into different banks.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void padSharedArrays(Program &program);

} // namespace warpsmith::rewrite
