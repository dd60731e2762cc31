// read-only: declares the buffers that a kernel only reads `const __restrict__`, so that the compiler may move their
// loads past stores and fetch them through the read-only path.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void markReadOnly(Program &program);

} // namespace warpsmith::rewrite
