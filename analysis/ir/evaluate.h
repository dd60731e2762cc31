// Computing expressions on the host.
#pragma once

#include "analysis/ir/expr.h"

#include <array>
#include <functional>
#include <span>

namespace warpsmith::ir {

/// The result of an arithmetic, logical, comparison, Select or Cast node on these operands. Nothing for other nodes
/// and for undefined results, except that signed overflow wraps.
std::optional<Scalar> fold(const Node &node, std::span<const Scalar> operands);

/// `leaf` gives the values of variables, built-ins, loads and calls.
std::optional<Scalar> evaluate(const Expr &expr, const std::function<std::optional<Scalar>(const Expr &)> &leaf);

struct Allocation {
  uint64_t address = 0;
  uint64_t bytes = 0;
};

/// One launch of a kernel. It suggests what to specialise on and proves nothing.
struct Sample {
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  uint64_t sharedBytes = 0;
  /// A value for each of the kernel's parameters; a Buffer's is its address.
  VarMap<Scalar> values;
  /// Parameters whose value was made up for want of evidence, and so is not worth specialising on.
  VarSet guessed;
  /// Nor are these, which take many values over the program's launches.
  VarSet changing;
  std::vector<Allocation> allocations;
  bool isBlockGuessed = false;

  const Allocation *allocationAt(uint64_t address) const;
};

/// The value of an expression over parameters, BlockDim and GridDim.
std::optional<Scalar> evaluate(const Expr &expr, const Sample &sample);

} // namespace warpsmith::ir
