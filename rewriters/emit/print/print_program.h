// A program between two passes, as text to read.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// The launcher's steps, the parallel loops with their levels, and then the code.
std::string printProgram(const Program &program);

} // namespace warpsmith::rewrite
