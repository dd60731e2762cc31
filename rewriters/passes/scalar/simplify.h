// Brings a body to the form that the rewrites expect, and tidies up after them.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Gives, for the facts of a body, what may be assumed about it.
using AssumerFactory = std::function<facts::Assumer(const Facts &)>;

/// Folds constants, tests and clamps, names values that were updated in place, and drops dead code, until nothing
/// changes. Loops over a window around the thread's position come to count from zero.
void simplify(Program &program);
void simplify(Program &program, const AssumerFactory &assumerFor);

/// Only folds and drops dead code, for a body that no pass will analyse again.
void tidy(Program &program);

} // namespace warpsmith::rewrite
