// Offsets that give each thread, or each trip of a thread, a cell of its own, and the way back from a cell.
#pragma once

#include "rewriters/analyses/prover.h"

namespace warpsmith::rewrite {

/// `base` plus, for each digit, its stride times a number below its count.
struct CellLayout {
  struct Digit {
    ir::Var index;
    int64_t stride, count;
    /// The index is `first + direction * number`.
    int64_t first, direction;

    bool operator==(const Digit &) const = default;
  };

  /// What the indices are where the offset is a given one.
  struct Solution {
    /// There is such a place exactly if none of these is negative.
    std::vector<Polynomial> slacks;
    ir::VarMap<ir::Expr> indices;

    std::vector<ir::Expr> tests(const Facts &known) const;
    /// Where it adds the indices up again, the divisions that found them cancel.
    ir::Expr appliedTo(const ir::Expr &expr, const Facts &known) const;
  };

  /// Nothing unless the offset is linear in the indices, and differs wherever one that it holds does.
  static std::optional<CellLayout> of(const Polynomial &offset, const ir::VarMap<facts::Interval> &indices);

  /// The same cells, with each pinned index as a digit of one value where `other` has a stride for it. The solution for
  /// an edge of a tile then has the same form as that for its middle.
  CellLayout alignedWith(const CellLayout &other) const;

  /// The distance from the first cell to the last.
  int64_t span(size_t fromDigit = 0) const;
  Solution solve(const Polynomial &offset, const Facts &known, const Prover &prover) const;
  bool operator==(const CellLayout &) const = default;

  Polynomial base;
  /// The longest stride is first.
  std::vector<Digit> digits;
  /// Indices that have one value.
  ir::VarMap<int64_t> pinned;
  /// Those that have several, and that the offset does not hold.
  ir::VarSet repeated;
};

/// The byte offset of an access to shared memory, in which a row and a column of one index add up to it again.
Polynomial sharedOffsetOf(const ir::Expr &access, const Facts &known);

} // namespace warpsmith::rewrite
