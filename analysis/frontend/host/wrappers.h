// A launch as a sequence sees it: written in place, or made by a call of a function that wraps it.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

struct Launch {
  const clang::CUDAKernelCallExpr *site;
  /// Null if it is written in place.
  const CallExpr *call = nullptr;

  /// What stands in the sequence.
  const CallExpr &outermost() const { return call ? *call : *site; }
};

/// The statements that run one after another, looking into the blocks that launch macros make.
std::vector<const Stmt *> stepsOf(const Stmt &statement);
const clang::CUDAKernelCallExpr *asLaunch(const Stmt &statement);

struct Wrapping {
  Launch launch;
  WrapperCall text;
  std::vector<const Stmt *> steps;
};

/// Nothing unless the statement calls a function with one launch, which a copy of that function can stand in for.
std::optional<Wrapping> wrappingIn(const Index &index, const Stmt &statement);

/// What the caller passes, if the launch's argument is a parameter of its wrapper that serves nothing else. Otherwise
/// the argument itself.
const Expr &givenFor(const Index &index, const Launch &launch, const Expr *argument);

} // namespace warpsmith::frontend::host
