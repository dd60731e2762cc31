// The C functions by which the final check calls into a shared library built from the edited file:
//
// - warpsmith_launch_<i>(grid, block, shared, stream, arguments) runs the launcher of edit i, and returns
//   cudaGetLastError().
// - warpsmith_original_<i>, warpsmith_apart_<i> and warpsmith_chain_<i> make the launches of chain i: of the user's
//   kernels, through their launchers, and through the chain. Their arguments are a grid, a block and the kernel's
//   arguments, for each stage in turn, and `shared` is the last stage's. For a loop they make one step more than are
//   joined.
// - warpsmith_global(symbol) gives the device address of a global that the edited kernels use, or null.
// - warpsmith_allocations(rows) takes the address and size of each replayed allocation, ended by a 0. The library
//   must be linked with --wrap for cudaGetDriverEntryPointByVersion, or launchers ask the driver instead.
#pragma once

#include "rewriters/emit/edit/chain_launcher.h"

namespace warpsmith::rewrite {

std::string printCheckEntries(const std::vector<Launcher> &launchers, const std::vector<ChainLauncher> &chains);

} // namespace warpsmith::rewrite
