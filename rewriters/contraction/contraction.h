// Pins which multiplies are fused into adds. The compiler decides that afresh for rewritten code, and another choice
// gives other float bits, so every candidate spells out the choice that the original was compiled to.
#pragma once

#include "analysis/ir/stmt.h"
#include "analysis/machine/fusions.h"

namespace warpsmith::rewrite {

/// The name of the calls by which a probe shows a value. Its label follows, as in `see<12>`.
inline constexpr const char *kSee = "warpsmith_see";

/// A kernel that shows the terms of its sums, the factors of its products and the arguments of its calls.
struct Probe {
  ir::Kernel kernel;
  std::vector<machine::SumLabels> sums;
  /// For each label.
  std::vector<Location> locations;
};

/// Whether the kernel has a product that a compiler could fuse into something.
bool mayContract(const ir::Kernel &kernel);

Probe probeOf(const ir::Kernel &kernel);

/// The kernel with Fma and RoundedMul for its products, as `fusions` of its probe say; or what cannot be spelled so.
std::variant<ir::Kernel, Reason> pinContraction(const ir::Kernel &kernel, const machine::Fusions &fusions);

/// For a kernel that has nothing to fuse, but that a rewrite could bring to an add.
ir::Kernel roundProducts(const ir::Kernel &kernel);

} // namespace warpsmith::rewrite
