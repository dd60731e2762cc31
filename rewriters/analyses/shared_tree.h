// Finds the trees among what a stretch computes. Only the data flow counts, so the strides, tests and loops may be
// spelled in any way.
#pragma once

#include "rewriters/analyses/stretch.h"

namespace warpsmith::rewrite {

/// A balanced tree: round r combines each value with the one `strides[r]` bytes on, and the result is in `root`.
struct SharedTree {
  SharedCell root;
  std::vector<int64_t> strides;
  /// Over `left` and `right`.
  ir::Expr combination;
  ir::Var left, right;
  /// It stands for so many trees of its shape, `pitch` bytes apart.
  int rows = 1;
  int64_t pitch = 0;
  /// So many adjacent cells from the root on end with its value.
  int copies = 1;

  ir::Expr combine(const ir::Expr &a, const ir::Expr &b) const {
    return ir::substitute(combination, {{left, a}, {right, b}});
  }
};

struct TreeStretch {
  /// In statements.
  size_t length;
  /// All that later statements read of what the stretch writes.
  std::vector<SharedTree> trees;
};

/// Grows the stretch for as long as it only combines cells in pairs.
std::optional<TreeStretch> treesIn(Stretch stretch);

/// A butterfly leaves a tree in every cell. If its operation commutes they all have one value, and become one tree.
std::vector<SharedTree> withButterfliesJoined(const std::vector<SharedTree> &trees);

/// One tree for each array, if all arrays have as many rows of adjacent cells, each with a tree of its own.
std::optional<std::vector<SharedTree>> asRows(const std::vector<SharedTree> &trees);

} // namespace warpsmith::rewrite
