// What a launcher computes and checks before it runs a rewritten kernel.
#pragma once

#include "analysis/ir/evaluate.h"

namespace warpsmith::rewrite {

/// Defines `variable` as `value`, or with no variable requires that `value` holds. Values are expressions over
/// the original's parameters, BlockDim, GridDim and earlier definitions.
struct HostStep {
  ir::Var variable;
  ir::Expr value;
  /// What a requirement is for; printed as a comment.
  std::string purpose;
};

/// Steps run in order, so a requirement protects the divisions after it.
using HostPlan = std::vector<HostStep>;

/// Called with two Buffers in a requirement: whether they point into different allocations.
inline constexpr const char *kSeparateAllocations = "separate_allocations";
/// Called with a Buffer and a number of bytes: whether an allocation starts there, of which they are at least half.
inline constexpr const char *kOwnAllocation = "own_allocation";
/// Called with nothing: whether CUDA accepts the original's grid and block.
inline constexpr const char *kValidGeometry = "valid_geometry";

/// Runs one step on `sample`, adding what it defines. False if a requirement fails.
bool runStep(const HostStep &step, ir::Sample &sample);

} // namespace warpsmith::rewrite
