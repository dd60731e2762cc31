// Runs all the threads of a block through code that only moves values about in shared memory.
#pragma once

#include "rewriters/analyses/shared_tree.h"

namespace warpsmith::rewrite {

class BlockTrace {
public:
  /// What a cell held at the start, or the combination of two earlier values, which are given by their numbers.
  struct Value {
    SharedCell cell;
    ir::Type type;
    int left = -1, right = -1;
    ir::Expr combination;
  };

  explicit BlockTrace(int threads) : threads_(threads), locals_(threads) {}

  /// Passes over a statement, keeping only the indices that it declares.
  void skip(const ir::Stmt &stmt);
  /// False if the statement does anything else, if its threads race, or if it runs for too long.
  bool run(const ir::Stmt &stmt);

  std::vector<Value> values;
  /// The number of the value in each cell that was written.
  std::map<SharedCell, int> written;
  /// The stand-ins for the two operands of a combination.
  const ir::Var &operand(ir::Type type, bool right);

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

  int threads_;
  std::vector<ir::VarMap<ir::Expr>> locals_;
  std::map<SharedCell, int> initial_;
  std::map<SharedCell, Users> users_;
  std::map<std::pair<ir::Type, bool>, ir::Var> operands_;
  bool hasPassedBarrier_ = false;
  int trips_ = 0;
};

} // namespace warpsmith::rewrite
