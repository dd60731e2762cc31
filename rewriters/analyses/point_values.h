// Values that depend only on a place in the nest, so that a point's neighbours compute them too.
#pragma once

#include "rewriters/analyses/access.h"

namespace warpsmith::rewrite {

/// One number for each axis that has a team, counted in points from a thread's origin.
using Place = std::vector<int64_t>;

/// A function of what is loaded at one place.
struct PointValue {
  /// With its variables spelled out. Its loads are those for the place that the axes' origins give.
  ir::Expr formula;
  /// A thread evaluates it at every place of this box, corners included.
  Place low, high;
  /// A loop, as over a pixel's channels, on whose counter the formula depends too.
  std::optional<Repeat> layers;

  struct Use {
    ir::Stmt *stmt;
    ir::Expr node;
    std::vector<Polynomial> place;
  };
  std::vector<Use> uses;
};

/// The largest such values in `block`. The block's threads must agree on the variables in `common`, and the program
/// must have teams.
std::vector<PointValue> pointValuesOf(ir::Block &block, ir::VarSet common, const Program &program, const Facts &known);

/// The formula with each load's byte offset changed.
ir::Expr withOffsets(const ir::Expr &formula, const std::function<Polynomial(const Polynomial &)> &change,
                     const Facts &known);

} // namespace warpsmith::rewrite
