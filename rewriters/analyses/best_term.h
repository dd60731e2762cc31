// A loop's search for its greatest or least term, as in argmax: `if (term > best) { best = term; at = i; }`.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

struct BestTerm {
  /// The branch's assignments, in the body that was searched.
  ir::Block *update;
  ir::Var best;
  /// All that the branch assigns, `best` included. Nothing else in the loop names them.
  ir::VarSet kept;
  bool seeksGreatest;
  /// Whether an equal term replaces the best.
  bool takesLast;
};

/// Turns assignments that choose by one condition, as in `at = isBetter ? i : at`, into a branch.
void gatherChoices(ir::Block &body);

/// Those in a loop's body whose terms, and what is kept with them, depend on nothing that the trips carry.
std::vector<BestTerm> findBestTerms(ir::Block &body);

} // namespace warpsmith::rewrite
