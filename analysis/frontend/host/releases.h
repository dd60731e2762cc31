// Where a loop's scratch memory is best freed. cudaFree waits for the whole device, which only the program may do, and
// a process's first cudaFreeAsync takes milliseconds.
#pragma once

#include "analysis/frontend/host/host_ir.h"

namespace warpsmith::frontend::host {

/// The statement of the loop's block that next waits for the whole device, or the block itself if that is the body of
/// `main` and has none. Null if there is neither, or if the program wants memory or another context before then.
const Stmt *releaseAfter(const Index &index, const Stmt &loop, const clang::CompoundStmt &block);

} // namespace warpsmith::frontend::host
