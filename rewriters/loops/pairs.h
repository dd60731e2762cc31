// A step in which each thread works on two cells whose numbers differ in one bit, as in sorting networks and fast
// transforms. The samples only suggest how the arguments follow that bit; the pattern is proved for each bit.
#pragma once

#include "rewriters/loops/step_table.h"

namespace warpsmith::rewrite {

struct Pairs {
  /// One value of each cell.
  struct Field {
    ir::Var buffer;
    ir::Type type;
    /// In bytes, between cells and within one.
    int64_t stride, offset;
    /// The Locals that stand for it in the lower and in the upper cell.
    std::array<ir::Var, 2> values;
    bool isWritten = false;
    /// Whether `values` are not the field's own, but the numbers of the cells that it has come from.
    bool rides = false;
  };

  std::vector<Field> fields;
  /// Ints: the lower cell's number, and what the upper one's has more.
  ir::Var lower, distance;
  /// All that a step does for one pair. It names no field's buffer.
  ir::Block body;
  /// Host expressions for a step: its bit, and how many cells it covers.
  ir::Expr bit, cells;
};

/// It adds the checks to the table's plan. Throws Refusal.
Pairs pairsOf(StepTable &table, const std::vector<Step> &samples);

} // namespace warpsmith::rewrite
