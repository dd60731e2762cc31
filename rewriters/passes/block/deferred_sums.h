// A tally of which few elements are read keeps its terms, and adds up only those that a read asks for.
#pragma once

#include "rewriters/analyses/tally.h"

namespace warpsmith::rewrite {

bool canDefer(const ir::Block &block, const Tally &tally, const Facts &known);

/// The tally's block, rewritten.
ir::Block deferSums(const ir::Block &block, const Tally &tally);

/// Makes two tallies of 16 bits that are updated side by side at one index the halves of one, which halves the adds.
/// False if they are not.
bool pairUp(ir::Block &block, const Tally &low, const Tally &high, const Facts &known);

} // namespace warpsmith::rewrite
