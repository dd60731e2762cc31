// Reads which products nvcc fused into the sums of a kernel. Machine code does not say which sum of the source an
// instruction stands for, so it is laid beside a probe: the same computation, unfused, that shows where its values are.
#pragma once

#include "analysis/machine/assembly.h"
#include "analysis/machine/value_graph.h"

#include <functional>
#include <optional>

namespace warpsmith::machine {

/// The labels under which a probe shows one term of a sum, and its factors if the source spells it as a product.
struct TermLabels {
  int value = 0;
  bool isNegated = false;
  std::optional<std::array<int, 2>> factors;
  /// See MachineSum. A scaling of doubles is one only if the compiler narrows it.
  bool isScaled = false, isScaledAsDouble = false;
};
using SumLabels = std::array<TermLabels, 2>;

struct Fusion {
  /// The term whose product is not rounded, if there is one.
  std::optional<int> term;
  /// Of the instruction, which may be narrower than the source's.
  ir::Type type = ir::Type::Void;

  bool operator==(const Fusion &) const = default;
};

struct Fusions {
  /// For each of the sums; nothing where no one choice gives the machine code's bits every time.
  std::vector<std::optional<Fusion>> ofSums;
  /// The label of a value whose product went unrounded into a sum that the source does not spell, as in a library.
  std::optional<int> fusedElsewhere;
  /// Whether the machine code fuses a sum that is like none of the probe's.
  bool hasStrayFusion = false;
};

/// `assembly` is that of `original`, and is only asked for if ptxas had a choice.
Fusions readFusions(const ValueGraph &original, const std::function<const Assembly &()> &assembly,
                    const ValueGraph &probe, const std::vector<SumLabels> &sums);

/// Whether every sum that was inlined from a function with this in its name is fused.
bool areFused(const ValueGraph &graph, const std::function<const Assembly &()> &assembly, std::string_view origin);

} // namespace warpsmith::machine
