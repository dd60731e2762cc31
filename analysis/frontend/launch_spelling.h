// Traces a launch back through macros to the text that spells it.
#pragma once

#include "analysis/frontend/places.h"

#include <variant>

namespace clang {
class CUDAKernelCallExpr;
class DeclRefExpr;
class Preprocessor;
} // namespace clang

namespace warpsmith::frontend {

inline constexpr const char *kLaunchIsInHeader = "the launch is in a header";

/// The launch's spelling, or why it cannot be edited. `name` is the callee. Whether the order of evaluation calls for
/// two steps is left to the caller.
std::variant<LaunchSpelling, std::string> spellLaunch(const clang::CUDAKernelCallExpr &launch,
                                                      const clang::DeclRefExpr &name, bool isGeneric,
                                                      const clang::Preprocessor &preprocessor, const Places &places);

} // namespace warpsmith::frontend
