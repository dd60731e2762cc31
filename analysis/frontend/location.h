// Clang's source locations as warpsmith reports them.
#pragma once

#include "support/error.h"

#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend {

/// For a place in a macro's definition, that of the macro's use.
inline Location locationOf(clang::SourceLocation place, const clang::SourceManager &sources) {
  const clang::PresumedLoc presumed = sources.getPresumedLoc(sources.getFileLoc(place));
  if (presumed.isInvalid()) return {};
  return {presumed.getFilename(), presumed.getLine(), presumed.getColumn()};
}

} // namespace warpsmith::frontend
