// separate: a float that only adds up small integers never rounds, so an int can take its place. That saves a
// conversion for each term, and lets the sum be taken in any order.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void sumWholeNumbersAsInts(Program &program);

} // namespace warpsmith::rewrite
