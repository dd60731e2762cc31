// A wait between two launches that are joined no longer waits for the first. This finds out whether the program's
// next wait comes before anything could tell, so that no further one is needed.
#pragma once

#include "analysis/frontend/host/watch.h"

namespace warpsmith::frontend::host {

/// `rest` are the statements of the launch's own macro or wrapper that follow it, and `statement` holds them all.
/// The functions that the answer rests on are added to `followed`.
Settling settlingAfter(const Index &index, const clang::CUDAKernelCallExpr &launch, llvm::ArrayRef<const Stmt *> rest,
                       const Stmt &statement, std::set<const FunctionDecl *> &followed);

/// Whether the call certainly names the launch's stream. Both may name none.
bool isOnStreamOf(const CallExpr &call, const clang::CUDAKernelCallExpr &launch, const Watch &since);

} // namespace warpsmith::frontend::host
