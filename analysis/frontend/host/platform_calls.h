// What the functions of CUDA and of the standard library do, as far as their bodies do not show it.
#pragma once

#include "analysis/frontend/host/host_ir.h"

namespace warpsmith::frontend::host {

/// For the CUDA runtime's waits, fills, copies and questions about errors.
std::optional<Effect> runtimeEffectOf(const CallExpr &call);

/// Whether it is a fill, or a copy that says that both its sides are on the device.
bool movesOnDevice(const CallExpr &call);

/// Whether it only computes or prints, from its arguments and the strings that they point to.
bool onlyUsesArguments(const CallExpr &call);

/// Whether CUDA has a context once the call has returned.
bool startsCuda(const CallExpr &call);

/// Whether it lets a program see, or change, which kernels a graph launches.
bool looksIntoGraphs(llvm::StringRef name);

/// Null for the default stream. The call is a launch, a wait for one stream, a fill or a copy.
const Expr *streamOf(const CallExpr &call);

} // namespace warpsmith::frontend::host
