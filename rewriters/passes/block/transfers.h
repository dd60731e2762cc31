// The statements that move a window between memory and registers.
#pragma once

#include "rewriters/passes/block/alignment.h"

namespace warpsmith::rewrite {

struct TransferRules {
  bool toMemory;
  Alignment alignment;
  /// Whether loads may run a little past the ends of a row.
  bool mayOverreach;
  /// Whether elements narrower than a word, of unknown alignment, move as shifted words.
  bool mayShift;
};

struct StagedWindow {
  /// The Private array that holds it.
  ir::Var registers;
  ir::Block transfers;
  /// For each member of the window, its element of `registers`.
  std::vector<ir::Expr> places;
  int widest = 0;
  /// How far the loads reach past the elements that a row needs, in bytes.
  int64_t reachBefore = 0;
  int64_t reachAfter = 0;
};

StagedWindow stageWindow(const ir::Var &buffer, const Window &window, const TransferRules &rules, const Facts &known);

} // namespace warpsmith::rewrite
