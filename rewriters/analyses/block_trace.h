// Runs all the threads of a block through code that only moves values about in shared memory.
#pragma once

#include "rewriters/analyses/phases.h"
#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

using BlockSides = std::array<uint32_t, 3>;

/// The threadIdx of the thread with this rank.
inline int64_t coordinateOf(int rank, int dimension, const BlockSides &sides) {
  return rank / (dimension == 0 ? 1 : dimension == 1 ? sides[0] : sides[0] * sides[1]) % sides.at(dimension);
}

/// An element of shared memory: its array and its offset in bytes.
struct SharedCell {
  ir::Var array;
  int64_t offset;

  bool operator==(const SharedCell &) const = default;
  bool operator<(const SharedCell &other) const {
    return std::pair(array->id, offset) < std::pair(other.array->id, other.offset);
  }
};

class BlockTrace {
public:
  /// What a cell held at the start, or what was stored in it.
  struct Value {
    SharedCell cell;
    ir::Type type;
    /// Over earlier values, each a Load whose index is its number. Null at the start.
    ir::Expr formula;
    /// The number of the value that it replaced.
    int previous = -1;
  };

  explicit BlockTrace(const BlockSides &sides) : sides_(sides), locals_(size_t{sides[0]} * sides[1] * sides[2]) {}

  const BlockSides &sides() const { return sides_; }
  int threads() const { return static_cast<int>(locals_.size()); }

  /// Passes over a statement, keeping only the indices that it declares.
  void skip(const ir::Stmt &stmt);
  /// False if the statement does anything else, if its threads race, or if it runs for too long.
  bool run(const ir::Stmt &stmt);

  std::vector<Value> values;
  /// The number of the value in each cell that was written.
  std::map<SharedCell, int> written;

private:
  /// Who has used a cell since the last barrier.
  struct Users {
    int reader = kNobody, writer = kNobody;
  };
  static constexpr int kNobody = -1, kSeveral = -2;

  bool run(const ir::Block &block, const std::vector<int> &active);
  bool run(const ir::Stmt &stmt, const std::vector<int> &active);
  bool runBranch(const ir::If &branch, const std::vector<int> &active);
  bool runLoop(const ir::Expr &condition, const ir::Block &body, std::vector<int> active);
  bool store(const ir::Expr &target, const ir::Expr &value, int thread);
  /// A constant, or an expression over numbered values; null if it is neither.
  ir::Expr valueOf(const ir::Expr &expr, int thread);
  std::optional<SharedCell> touch(const ir::Expr &access, int thread, bool writes);
  int numberIn(const SharedCell &cell, ir::Type type);

  BlockSides sides_;
  std::vector<ir::VarMap<ir::Expr>> locals_;
  std::map<SharedCell, int> initial_;
  std::map<SharedCell, Users> users_;
  bool hasPassedBarrier_ = false;
  int trips_ = 0;
};

} // namespace warpsmith::rewrite
