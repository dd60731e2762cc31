// Between a rewritten loop and its entry in a plan.
#pragma once

#include "rewriters/emit/edit/edit_source.h"
#include "tool/plan/plan.h"

namespace warpsmith::tool {

PlannedLoop planOf(const rewrite::LoopEdit &edit, const frontend::SourceFile &source,
                   const frontend::Toolchain &toolchain);

/// Nothing if the loop, its kernels or their floats have changed.
std::optional<rewrite::LoopEdit> editOf(const PlannedLoop &planned, const frontend::SourceFile &source,
                                        const frontend::Toolchain &toolchain);

} // namespace warpsmith::tool
