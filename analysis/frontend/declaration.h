// Describes a kernel's declaration, so that a function with the same parameters can be written beside it.
#pragma once

#include "analysis/frontend/places.h"
#include "support/error.h"

#include <variant>

namespace clang {
class FunctionDecl;
} // namespace clang

namespace warpsmith::frontend {

/// `kernel` is a definition. The result's `definedAt` does not yet allow for the globals that it uses.
std::variant<KernelDeclaration, Reason> describeDeclaration(const clang::FunctionDecl &kernel, const Places &places);

/// As in `filters::blur<float>`.
std::string displayNameOf(const clang::FunctionDecl &kernel);

} // namespace warpsmith::frontend
