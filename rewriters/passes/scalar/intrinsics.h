// intrinsics: maths functions and float divisions take the hardware's approximations, behind a test wherever those
// hold on less than the whole domain. It needs `fast`.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Also makes the reciprocals of `strength`, which compete for the same divisions.
void useIntrinsics(Program &program);

} // namespace warpsmith::rewrite
