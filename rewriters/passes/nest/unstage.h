// Makes a plain loop nest of a kernel that only stages global data in shared memory.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void unstage(Program &program);

} // namespace warpsmith::rewrite
