// The passes give each value a variable of its own. People assign to the one they have, once its old value is spent.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// Makes a declaration an assignment to the variable of its name that is in scope, where nothing reads that again.
void reuseNames(ir::Kernel &kernel);

} // namespace warpsmith::rewrite
