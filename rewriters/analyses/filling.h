// Finds which thread, on which trip of its loops, makes a store to each cell of shared memory.
#pragma once

#include "rewriters/analyses/staged_cells.h"

namespace warpsmith::rewrite {

/// A Store, over a thread's coordinates and the numbers of its trips.
struct Filling {
  ir::VarMap<facts::Interval> indices;
  ir::Expr target;
  /// As in StagedCells.
  std::vector<ir::Expr> conditions;
  ir::Expr value;
  /// Those of the loops around it.
  std::vector<ir::Expr> counters;
};

class FillingAnalysis {
public:
  /// `context` has the ranges of all indices. The body must outlive it.
  FillingAnalysis(const ir::Block &body, facts::Context context) : body_(body), context_(std::move(context)) {}

  /// Sets the layout, if there is one, with the conditions and the value. False if no thread makes the store.
  bool describe(Filling filling, StagedCells &cells);

private:
  Facts factsFor(const Filling &filling) const;
  bool recode(Filling &filling, const ir::Expr &sum, int64_t rowLength);

  const ir::Block &body_;
  facts::Context context_;
  /// By the sums that they stand for, so that like stores get equal layouts.
  std::map<ir::Expr, std::array<ir::Var, 3>, ir::ByStructure> newIndices_;
};

} // namespace warpsmith::rewrite
