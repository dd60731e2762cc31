// Finds the launches of the user's kernels, and decides which of them can be sent to a launcher.
#pragma once

#include "analysis/frontend/parse_errors.h"
#include "analysis/frontend/places.h"
#include "analysis/frontend/source_file.h"

namespace clang {
class CUDAKernelCallExpr;
class FunctionDecl;
class Preprocessor;
class VarDecl;
} // namespace clang

namespace warpsmith::frontend {

/// What the file and the user's headers define, with templates replaced by their instantiations.
struct UserCode {
  std::vector<const clang::FunctionDecl *> functions;
  std::vector<const clang::VarDecl *> globals;
  /// The first declarations of kernels that it does not define.
  std::vector<const clang::FunctionDecl *> foreignKernels;
};

/// By their canonical declarations.
using KernelTable = std::map<const clang::FunctionDecl *, KernelSource *>;

/// For each launch of one of those, the kernel and the position among its sites.
using SiteTable = std::map<const clang::CUDAKernelCallExpr *, std::pair<KernelSource *, size_t>>;

/// Adds the sites to the kernels, whose `declaration` and `obstacle` are filled in already.
SiteTable findLaunchSites(const UserCode &code, const KernelTable &kernels, const clang::Preprocessor &preprocessor,
                          const Places &places, const ParseErrors &errors, std::vector<LaunchCall> &launchCalls);

} // namespace warpsmith::frontend
