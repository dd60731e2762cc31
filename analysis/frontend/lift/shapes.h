// The user's types as generated code can name them.
#pragma once

#include "analysis/frontend/lift/types.h"

namespace warpsmith::frontend::lift {

/// Empty if the type has no name that is valid at file scope.
std::string spellingOf(clang::QualType type, const clang::ASTContext &context);

/// Null for a type that is incomplete, or whose layout is not modelled.
std::shared_ptr<const ir::Shape> shapeOf(clang::QualType type, const clang::ASTContext &context, const Types &types);

/// For a type that is not in the kernel's signature, and so has a name only if it is defined before the kernel.
std::shared_ptr<const ir::Shape> localShapeOf(clang::QualType type, const Types &types);

} // namespace warpsmith::frontend::lift
