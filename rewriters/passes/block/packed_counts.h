// A tally of small counts becomes bit fields of a few registers.
#pragma once

#include "rewriters/analyses/tally.h"

namespace warpsmith::rewrite {

/// The tally's block, rewritten; nothing if its sums are too large or too many.
std::optional<ir::Block> packCounts(const ir::Block &block, const Tally &tally, const Facts &known);

} // namespace warpsmith::rewrite
