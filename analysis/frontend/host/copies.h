// Recognises blocking copies between host and device.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

/// The host's pointer, if the call is a cudaMemcpy whose direction is spelled out and crosses the bus; otherwise null.
inline const Expr *hostSideOf(const CallExpr &call) {
  if (libraryCallee(call) != "cudaMemcpy" || call.getNumArgs() != 4) return nullptr;
  const auto *direction = dyn_cast<clang::DeclRefExpr>(call.getArg(3)->IgnoreParenImpCasts());
  if (!direction || !isa<clang::EnumConstantDecl>(direction->getDecl())) return nullptr;
  const llvm::StringRef name = direction->getDecl()->getName();
  return name == "cudaMemcpyHostToDevice"   ? call.getArg(1)
         : name == "cudaMemcpyDeviceToHost" ? call.getArg(0)
                                            : nullptr;
}

} // namespace warpsmith::frontend::host
