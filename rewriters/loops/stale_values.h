// Near a tile's edge, cells hold values that the program never had. That is harmless while they only reach other
// values.
#pragma once

#include "rewriters/loops/lattice.h"

namespace warpsmith::rewrite {

/// Throws Refusal if a field's value decides what is loaded, or how long a loop runs.
/// Signed sums and products of such values are made to wrap around.
void makeStaleValuesHarmless(Lattice::Sweep &sweep);

} // namespace warpsmith::rewrite
