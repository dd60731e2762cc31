// What can be said about the values in a launch without running the program.
#pragma once

#include "analysis/frontend/source_file.h"

namespace clang {
class CUDAKernelCallExpr;
class FunctionDecl;
} // namespace clang

namespace warpsmith::frontend {

/// Fills in the site's block dimensions and constant arguments. `launch` is in the body of `caller`.
void findConstants(const clang::CUDAKernelCallExpr &launch, const clang::FunctionDecl &caller, LaunchSite &site);

/// Whether the program could tell if the configuration were not evaluated before the arguments.
bool orderMatters(const clang::CUDAKernelCallExpr &launch, const clang::FunctionDecl &caller);

} // namespace warpsmith::frontend
