// Fusion for kernels that keep their barriers: each block runs one kernel and then the next.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// The bodies are those of two launches of one geometry, which `work` is given to check. Throws Refusal unless the
/// blocks of both keep to their own parts of what passes between them.
ir::Block followInBlock(Program &work, const ir::Block &first, const ir::Block &second, const StageVariables &geometry);

} // namespace warpsmith::rewrite
