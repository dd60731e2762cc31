// A run of statements in which a block's threads compute in shared memory, and what the rest of the body needs of it.
#pragma once

#include "rewriters/analyses/block_trace.h"

namespace warpsmith::rewrite {

/// A statement, by its block and its position there.
struct Position {
  const ir::Block *block;
  size_t at;
};

/// The statements around one, from the outside in, and then itself. The outer ones are Fors and Ifs that all the
/// block's threads go through together.
using Path = std::vector<Position>;

class Stretch {
public:
  /// An empty one, before the path's statement. `known` must outlive it.
  Stretch(Path path, const BlockSides &sides, const Facts &known);

  /// Takes in statements up to the next that writes, and a barrier after it. False if they cannot be traced.
  bool grow();

  const BlockTrace &trace() const { return trace_; }
  size_t length() const { return end_ - path_.back().at; }
  /// Whether other statements use a scalar that it sets.
  bool leavesScalars() const;
  /// The cells that it writes and that later statements may read.
  std::set<SharedCell> results() const;

private:
  Path path_;
  size_t end_;
  BlockTrace trace_;
  const Facts *known_;
};

/// The value of an index for one thread, by its rank, if nothing else decides it.
std::optional<int64_t> valueForThread(const ir::Expr &expr, int thread, const BlockSides &sides, const Facts &known);

/// Whether the condition holds for the block's first thread and no other.
bool picksFirstThread(const ir::Expr &condition, const BlockSides &sides, const Facts &known);

} // namespace warpsmith::rewrite
