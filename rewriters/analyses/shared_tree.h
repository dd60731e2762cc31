// Finds what a stretch of barriers and shared-memory updates computes, by running a whole block through it on symbols.
// Only the data flow counts, so the strides, tests and loops may be spelled in any way.
#pragma once

#include "rewriters/analyses/phases.h"
#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// An element of shared memory: its array and its offset in bytes.
struct SharedCell {
  ir::Var array;
  int64_t offset;

  bool operator==(const SharedCell &) const = default;
  bool operator<(const SharedCell &other) const {
    return std::pair(array->id, offset) < std::pair(other.array->id, other.offset);
  }
};

/// A balanced tree: round r combines each value with the one `strides[r]` bytes on, and the result is in `root`.
struct SharedTree {
  SharedCell root;
  std::vector<int64_t> strides;
  /// Over `left` and `right`.
  ir::Expr combination;
  ir::Var left, right;

  ir::Expr combine(const ir::Expr &a, const ir::Expr &b) const {
    return ir::substitute(combination, {{left, a}, {right, b}});
  }
};

struct TreeStretch {
  /// The statements [begin, end) of the body.
  size_t begin, end;
  /// All that later statements read of what the stretch writes.
  std::vector<SharedTree> trees;
};

/// The stretch that starts at the body's statement `begin`, for a block of `threads` along x.
std::optional<TreeStretch> treesFrom(const ir::Block &body, size_t begin, int threads, const Facts &known);

/// Whether the condition holds for the block's first thread and no other.
bool picksFirstThread(const ir::Expr &condition, int threads, const Facts &known);

} // namespace warpsmith::rewrite
