// Numbers the points that lie in a box but not in a smaller one inside it.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Both boxes along one axis. The polynomials are over host values that fit an int.
struct BoxSide {
  ir::Var index;
  Polynomial begin, extent;
  Polynomial innerBegin, innerExtent;

  bool hasBorder() const { return extent != innerExtent; }
};

/// Code that runs a copy of `body` at border point number `rank`, if that is below `count`.
ir::Block atBorderPoint(const std::vector<BoxSide> &sides, const ir::Expr &rank, const ir::Expr &count,
                        const ir::Block &body);

/// An int expression for a polynomial whose atoms, terms and value are known to fit one.
ir::Expr kernelInt(const Polynomial &value);

} // namespace warpsmith::rewrite
