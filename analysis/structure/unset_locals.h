// A local that has no value yet holds whatever its register did, which no other code can repeat.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// The first computation on a local variable or array that no path has set when a thread first gets there.
std::optional<Reason> findUnsetUse(const ir::Block &body);

} // namespace warpsmith::structure
