// split-border: finds the box of threads for which every test, clamp and wrap of an index comes out the same way, and
// folds them there. Threads outside the box run the user's own expressions. It can lose where the box is most of the
// work no longer, as with a wide window on a small image.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void splitBorder(Program &program);

/// Makes the body the border's code, unless it holds only for an interior by now.
void keepBorder(Program &program);

/// Rewrites indices that could wrap around, as unsigned ones can, as plain sums, and requires that they do not.
void makeIndicesExact(Program &program);

} // namespace warpsmith::rewrite
