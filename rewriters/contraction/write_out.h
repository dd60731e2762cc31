// Gives each trip of a short loop statements of its own, so that a choice of nvcc's that differs between trips, or that
// follows a product through an array, can be pinned.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// Also turns private arrays that only constants index into variables, and forwards what a thread has just stored.
ir::Kernel withLoopsWrittenOut(const ir::Kernel &kernel);

/// Without dead code, and without the factors and divisors of 1 that the compiler drops before it fuses.
ir::Kernel withoutUnitFactors(const ir::Kernel &kernel);
/// Likewise, and with a name for each product that a variable or a store hands on to a sum.
ir::Kernel withProductsNamed(const ir::Kernel &kernel);

} // namespace warpsmith::rewrite
