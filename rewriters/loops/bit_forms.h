// Integers as sums over the bits of one unknown index. Masks, shifts and divisions by powers of two are exact on them,
// so every way of spelling "this index with that bit set" comes to one form.
#pragma once

#include "analysis/ir/expr.h"

#include <array>
#include <span>

namespace warpsmith::rewrite {

struct BitForm {
  /// The index is below two to this power.
  static constexpr int kBits = 28;

  int64_t constant = 0;
  /// What each of the index's bits adds if it is set.
  std::array<int64_t, kBits> weights{};

  bool isConstant() const { return weights == decltype(weights){}; }
  int64_t lowest() const;
  int64_t highest() const;
  bool operator==(const BitForm &) const = default;
};

/// `first + second * factor`, or nothing if that is too large to go on with.
std::optional<BitForm> addScaled(const BitForm &first, const BitForm &second, int64_t factor);

/// The form of an operation's result, if it has one. A Bool's is the constant 0 or 1.
std::optional<BitForm> applyToForms(const ir::Node &node, std::span<const BitForm> operands);

} // namespace warpsmith::rewrite
