// A total that never gets a first value starts from whatever its register held, which no other code can repeat.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// The first update of a local variable or array that is only ever combined with further terms.
std::optional<Reason> findUnsetTotal(const ir::Block &body);

} // namespace warpsmith::structure
