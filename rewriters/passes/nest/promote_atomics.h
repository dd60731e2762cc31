// promote for atomics: a loop's integer terms for one address are gathered in a register, and sent once after it.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void promoteAtomics(Program &program);

} // namespace warpsmith::rewrite
