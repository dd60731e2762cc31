// A part of strength: divisions of doubles by one divisor share its reciprocal. Each then takes a product and a
// correction, which gives the correctly rounded quotient; those near the ends of the range are divided as they were.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void shareDoubleReciprocals(Program &program);

} // namespace warpsmith::rewrite
