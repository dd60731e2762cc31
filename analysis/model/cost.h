// What one launch asks of a GPU, counted by tracing a few of its warps.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/ir/stmt.h"

namespace warpsmith::model {

/// Warp instructions by the pipe that runs them.
struct Instructions {
  double integer = 0;
  double fp32 = 0;
  double fp64 = 0;
  /// Reciprocals, roots, exponentials and most conversions.
  double special = 0;
  double memory = 0;
  /// Branches, barriers and reads of special registers.
  double control = 0;

  double total() const { return integer + fp32 + fp64 + special + memory + control; }
};

/// Totals over the launch, except as noted.
struct Cost {
  Instructions instructions;
  double flops = 0;
  /// Passes through L1 and shared memory; an uncoalesced request takes many.
  double wavefronts = 0;
  /// 32-byte sectors that travel between L1 and L2; written ones count for more, being slower.
  double l2Sectors = 0;
  /// Each byte that is read or written, counted once in each direction.
  double dramBytes = 0;
  /// Atomic operations that reach global memory, and how many of them fall on the busiest cache line.
  double atomics = 0;
  double contendedAtomics = 0;
  /// For one thread: how often it has to wait for global memory.
  double memoryWaits = 0;
  double blocks = 0;
  double threadsPerBlock = 0;
};

/// Accepts rewritten kernels too, given a sample with their grid and block.
Cost countCost(const ir::Kernel &kernel, const ir::Sample &sample);

} // namespace warpsmith::model
