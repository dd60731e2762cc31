// Says what a constant, a type or a global is, in expressions that a later build can evaluate.
#pragma once

#include "analysis/frontend/premises.h"

namespace clang {
class NamedDecl;
} // namespace clang

namespace warpsmith::frontend {

/// Adds the value of a constant number. Returns false if it is none, or cannot be named at file scope.
bool stateValue(const clang::NamedDecl &declaration, Premises &premises);

/// Adds that, and types and layouts. Returns whether they say all that generated code may have taken from it.
bool stateDeclaration(const clang::NamedDecl &declaration, Premises &premises);

} // namespace warpsmith::frontend
