// Follows code to the declarations, macros and conditions that it gets its meaning from.
#pragma once

#include "analysis/frontend/premises.h"

#include <vector>

namespace clang {
class CUDAKernelCallExpr;
class FunctionDecl;
} // namespace clang

namespace warpsmith::frontend {

class TranslationUnit;

Premises premisesOfKernel(const clang::FunctionDecl &kernel, const TranslationUnit &unit);

/// Adds what makes the launch one of its kernel, and not of another instantiation or overload.
void addPremisesOfLaunch(const clang::CUDAKernelCallExpr &launch, const TranslationUnit &unit, Premises &premises);

/// What another build could change in these functions. The file's own text is taken as fixed.
Premises premisesOfHostCode(const std::vector<const clang::FunctionDecl *> &functions, const TranslationUnit &unit);

} // namespace warpsmith::frontend
