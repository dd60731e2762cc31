// join-steps: several cycles of a loop's launches in one launch, which keeps the grid's values on the chip between
// them. The overlap of the tiles costs more than that saves where a step does much arithmetic on little data.
#pragma once

#include "rewriters/loops/cycle.h"
#include "rewriters/loops/tile_kernel.h"

namespace warpsmith::rewrite {

/// The cycles that one launch makes at most.
inline constexpr int kMostCycles = 16;
/// What a launch costs beyond its tiles, in a multiprocessor's clocks.
inline constexpr int kLaunchClocks = 4000;

struct JoinOptions {
  ChainOptions chain;
  /// As HostProgram::fixedConstants.
  std::map<std::string, std::vector<int64_t>> fixedConstants;
  /// Fewer launches in a row do not repay getting scratch memory. With 0, grids of any size are taken too.
  int leastLaunches = 0;
};

struct JoinedSteps {
  /// A number that differs from cycle to cycle, and the Buffer by which the kernel gets one for each.
  struct Varying {
    size_t stage;
    ir::Var parameter, values;
  };

  Cycle cycle;
  TileShape shape;
  int leastLaunches = 0;
  /// Its stages are the cycle's, and its one launch has no grid.
  Chain chain;
  PassVariables pass;
  std::vector<Varying> varying;
  /// The kernel's parameters that no sweep writes.
  ir::VarSet readOnly;

  /// Variables of the chain: the lattice's sides, and the bytes of one copy of its live fields.
  std::array<ir::Var, Lattice::kAxes> extents;
  ir::Var scratchBytes;
  /// How many cells a tile loses along each axis in a cycle.
  std::array<int, Lattice::kAxes> overlap{};
  /// With two copies in scratch memory, only the first and the last launch touch buffers whose cells are far apart.
  int copies = 1;
  int64_t sharedBytes = 0;
  int cycleCost = 0, transferCost = 0;
};

/// One for each shape that is worth timing on this chip, the likeliest first. Throws Refusal if there is none.
std::vector<JoinedSteps> joinCycle(const Cycle &cycle, const JoinOptions &options, const Chip &chip);

/// Throws Refusal.
JoinedSteps joinCycle(const Cycle &cycle, const JoinOptions &options, const TileShape &shape);

} // namespace warpsmith::rewrite
