// The ways in which a loop's queue is emptied.
#pragma once

#include "rewriters/loops/join_steps.h"
#include "rewriters/loops/resident.h"
#include "rewriters/loops/step_table.h"

namespace warpsmith::rewrite {

struct Replayed {};

using Way = std::variant<Replayed, JoinedSteps, BlockSteps, Resident>;

inline Rewrite rewriteOf(const Way &way) {
  return std::holds_alternative<Replayed>(way)      ? Rewrite::Graph
         : std::holds_alternative<JoinedSteps>(way) ? Rewrite::JoinSteps
                                                    : Rewrite::Persist;
}

} // namespace warpsmith::rewrite
