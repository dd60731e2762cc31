// hoist: costly work that is the same for every thread is done once a block, and a load that is the same on every trip
// of a loop once a thread. The first loses where each thread used the value only once and blocks are small.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void hoist(Program &program);

} // namespace warpsmith::rewrite
