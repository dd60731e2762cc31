// Lets a pass reorder accesses to two pieces of memory, by having the launcher check that they do not overlap.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Whether no byte is reached through both in the program's body, given any precondition that this adds. Footprints
/// are compared where they can be bounded, and otherwise whole allocations.
bool makeDisjoint(Program &program, const ir::Var &first, const ir::Var &second);

/// makeDisjoint against all else that the block names. Returns the first that may overlap `buffer`, or null.
ir::Var separateFromOthers(Program &program, const ir::Var &buffer, const ir::Block &block);

/// Whether no store or atomic of the body reaches what it reads through `buffer`, likewise.
bool makeUnwritten(Program &program, const ir::Var &buffer);

/// Host expressions for the first address that the body reaches through `buffer`, and for the one behind the last. Null
/// if they cannot be bounded.
const std::pair<ir::Expr, ir::Expr> *footprintOf(Program &program, const ir::Var &buffer);

/// As makeDisjoint, for the border too.
bool makeDisjointEverywhere(Program &program, const ir::Var &first, const ir::Var &second);

} // namespace warpsmith::rewrite
