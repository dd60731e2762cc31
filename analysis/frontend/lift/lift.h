// Turns a kernel's Clang AST into IR. docs/lifting.md says what is lifted and what is declined.
#pragma once

#include "analysis/ir/stmt.h"

namespace clang {
class ASTContext;
class FunctionDecl;
} // namespace clang

namespace warpsmith::frontend {

/// `kernel` is a __global__ function, or an instantiation of one, in the device side's AST.
std::variant<ir::Kernel, Reason> liftKernel(const clang::FunctionDecl &kernel, clang::ASTContext &context);

} // namespace warpsmith::frontend
