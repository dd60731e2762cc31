// demote: arithmetic that is done in double only because of a literal, such as `x * 0.5`, or an integer argument, as in
// `pow(x, 2)`, is done in float. Doubles that the user declared, loaded or passed stay doubles. It needs `fast`.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void demote(Program &program);

} // namespace warpsmith::rewrite
