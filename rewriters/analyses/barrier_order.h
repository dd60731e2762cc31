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

/// Succeeds if the threads that go on all meet at each barrier, and the loops around those count their trips.
std::variant<std::vector<OrderedPair>, Reason> orderOfBarriers(const Nest &nest);

} // namespace warpsmith::rewrite
