// Removes the scaffolding that inlining leaves, so that a kernel reads as its author would have written it.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// Removes dead code, declares variables where they first get a value, and folds away those of `temporaries` that
/// are only a copy or are read once. Other variables keep their names.
void tidy(ir::Block &body, const ir::VarSet &temporaries);

} // namespace warpsmith::structure
