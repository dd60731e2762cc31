// Whether a kernel's barriers and shuffles still meet if its threads get more work to do after their own.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Nothing if all of a block's threads reach each barrier, none counts votes, and no loop waits for another thread.
std::optional<Reason> whyBlockMayPart(const ir::Block &body);

/// Nothing if no shuffle or vote relies on lanes having left the kernel, in a block of this shape.
std::optional<Reason> whyWarpsMayPart(const ir::Block &body, const std::array<uint32_t, 3> &block);

} // namespace warpsmith::rewrite
