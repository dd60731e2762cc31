// Memory that threads only accumulate into, by atomics whose order does not matter.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// The operation by which updates through this atomic combine, if they commute and its result is unused.
std::optional<ir::Op> combinerOf(const ir::Effect &atomic);

/// `a op b`. Sums wrap around, as atomics do, since in another order a signed one could overflow on its way.
ir::Expr combined(ir::Op op, const ir::Expr &a, const ir::Expr &b);

/// All of the memory's uses in the block, if each is such an atomic; otherwise none.
std::vector<const ir::Effect *> accumulationsInto(const ir::Block &body, const ir::Var &memory);

/// Whether there are some, and they all commute with each other.
bool areInterchangeable(const std::vector<const ir::Effect *> &atomics);

} // namespace warpsmith::rewrite
