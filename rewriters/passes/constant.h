// constant: an array that every thread fills with the same constants and only reads becomes one static table.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

void shareConstantTables(Program &program);

} // namespace warpsmith::rewrite
