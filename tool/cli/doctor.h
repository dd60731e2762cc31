// What this machine lets warpsmith do.
#pragma once

#include "tool/cli/commands.h"

namespace warpsmith::tool {

/// Fails only for a toolkit that does not work, since the model needs no GPU.
Result doctor();

} // namespace warpsmith::tool
