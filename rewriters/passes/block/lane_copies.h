// Lets one thread do the work of several, its lanes, region by region. What outlives a region gets a copy per lane.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

class LaneCopies {
public:
  /// `known` describes the code before the change, and must outlive this.
  explicit LaneCopies(const Facts &known) : known_(known) {}

  /// The lanes are all the combinations of the counters' values.
  void addCounter(const ir::Var &counter, int64_t count);

  /// One lane's code for the region, whose declarations are its own. It starts with `recomputed`, to which the region's
  /// plain indices are added; those stay visible to the analysis. `before` gets the declarations of the copies that the
  /// statements `later` need.
  ir::Block forLane(ir::Block region, std::span<const ir::Stmt> later, ir::Block &recomputed, ir::Block &before);

  /// The expression as the first lane would evaluate it.
  ir::Expr inFirstLane(const ir::Expr &expr) const;
  /// A copy is a load, which the range of a For may not hold.
  static void readRangeOnce(ir::For &loop, ir::Block &before);

private:
  ir::Stmt declareCopies(const ir::Var &variable);
  ir::Expr copyOf(const ir::Expr &node, const Polynomial &lane) const;
  void useCopies(ir::Block &region) const;

  const Facts &known_;
  /// The number of a lane, from the counters.
  Polynomial lane_;
  int64_t count_ = 1;
  ir::VarMap<ir::Var> copies_;
};

} // namespace warpsmith::rewrite
