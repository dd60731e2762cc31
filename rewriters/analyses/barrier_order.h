// What a body's barriers put in order.
#pragma once

#include "rewriters/core/nest.h"

#include <variant>

namespace warpsmith::rewrite {

/// Global memory that is written, and global memory that is used on the other side of a barrier from that.
struct OrderedPair {
  ir::Var written, used;
  Location location;
};

/// Succeeds if threads that go on all meet at each barrier, and no phase both reads and writes a shared array.
std::variant<std::vector<OrderedPair>, Reason> orderOfBarriers(const Nest &nest);

} // namespace warpsmith::rewrite
