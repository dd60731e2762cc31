// strength: a float division by a constant or by arguments becomes a product with the reciprocal, and one correction.
// That is correctly rounded (Brisebarre, Muller and Raina, 2004) unless the remainder underflows, so it is used where
// the dividend cannot be tiny, or where all tiny quotients lead to the same result.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void divideByReciprocals(Program &program);

} // namespace warpsmith::rewrite
