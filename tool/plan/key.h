// The digest by which a plan knows that a kernel is still the one that was tuned.
#pragma once

#include "analysis/frontend/source_file.h"
#include "analysis/frontend/toolchain.h"

namespace warpsmith::tool {

/// It covers the kernel's IR, with its helpers and macros, what its launch sites fix, and the arithmetic flags.
/// Comments, layout and the names of locals are no part of it. Empty for a kernel that cannot be rewritten.
std::string keyOf(const frontend::KernelSource &kernel, const frontend::Toolchain &toolchain);

} // namespace warpsmith::tool
