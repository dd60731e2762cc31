// The C functions by which the final check calls into a shared library built from the edited file:
//
//   int warpsmith_launch_<i>(const unsigned *grid, const unsigned *block, size_t shared, void *stream, void
//   **arguments) int warpsmith_original_<i>(the same) void *warpsmith_global(const char *symbol)
//
// The first two run the launcher of edit i, or its original kernel, and return cudaGetLastError(). The last gives the
// device address of a global that the edited kernels use, or null.
#pragma once

#include "rewriters/edit/launcher.h"

namespace warpsmith::rewrite {

std::string printCheckEntries(const std::vector<Launcher> &launchers, NamePool &pool);

} // namespace warpsmith::rewrite
