// One operand of a matrix product on its way through registers and shared memory into the fragments of `mma.sync`.
#pragma once

#include "rewriters/analyses/matrix_product.h"

namespace warpsmith::rewrite {

/// Indices that one int counts through, with their ranges as the kernel is given them.
class FlatIndex {
public:
  FlatIndex(LaunchPlan &plan, const MatrixProduct::Indices &indices, const std::string &name);

  const ir::Expr &count() const { return count_; }
  ir::VarMap<ir::Expr> valuesAt(ir::Expr position) const;
  /// Declares the indices themselves.
  ir::Block declareAt(const ir::Expr &position) const;

private:
  struct Digit {
    ir::Var variable;
    ir::Expr begin, count;
  };

  std::vector<Digit> digits_;
  ir::Expr count_;
};

/// Where a thread is in its block, as ints. A warp's lanes form eight groups of four members.
struct TensorThread {
  int threads;
  ir::Var rank, group, member;
};

class TensorOperand {
public:
  /// A block takes `extent` of the operand's own positions from `origin` on. It adds the preconditions of wide loads.
  TensorOperand(Program &program, const MatrixProduct &product, bool isRows, const FlatIndex &own,
                const FlatIndex &depth, TensorThread thread, ir::Var origin, int extent);

  /// The terms of each sum that one trip takes, and that one instruction does.
  int depthOfTrip() const { return kTripBytes / size_; }
  int depthOfInstruction() const { return kInstructionBytes / size_; }
  ir::Type registerType() const { return size_ < 4 ? ir::Type::U32 : operand_.value->type; }
  /// How many registers of a lane hold eight positions for one instruction.
  int registersPerGroup() const { return size_ == 8 ? 1 : 2; }
  int64_t sharedBytes() const { return shared_->count * size_; }
  bool isWide() const { return chunk_ > 1; }

  ir::Block declarations() const { return declarations_; }
  /// Loads the thread's share of the trip that starts at `first`. Terms beyond the last are zeros.
  ir::Stmt fetch(const ir::Expr &first) const;
  /// Moves it on to one of the two copies in shared memory.
  ir::Stmt commit(const ir::Expr &copy) const;
  /// The lane's register number `part` for the eight positions from `position`, in a trip's instruction `step`.
  ir::Expr fragment(const ir::Expr &copy, const ir::Expr &position, const ir::Expr &step, const ir::Expr &part) const;

private:
  static constexpr int kTripBytes = 64, kInstructionBytes = 32;

  bool requireWideLoads(Program &program, const MatrixProduct::Index &along) const;
  /// The position and the depth of the thread's chunk on this turn.
  std::pair<ir::Expr, ir::Expr> chunkAt(const ir::Var &turn) const;
  ir::Expr positionInMatrix(const ir::Expr &inTile) const;
  ir::Expr cell(ir::Type type, const ir::Expr &copy, const ir::Expr &position, const ir::Expr &depth) const;
  ir::Expr held(const ir::Expr &index) const;
  int turns() const { return extent_ * depthOfTrip() / chunk_ / thread_.threads; }
  int registersPerTurn() const { return static_cast<int>(registers_->count) / turns(); }

  MatrixProduct::Operand operand_;
  FlatIndex own_, depth_;
  TensorThread thread_;
  ir::Var origin_;
  int extent_, size_;
  /// Whether neighbours in memory, and so in the tile, are successive terms of a sum.
  bool runsAlongDepth_ = false;
  /// In elements: one load, and one line of the tile.
  int chunk_ = 1, pitch_ = 0;
  ir::Var shared_, registers_;
  ir::Block declarations_;
  /// The operand's own indices, if the thread keeps them for all its loads.
  ir::VarMap<ir::Expr> kept_;
};

} // namespace warpsmith::rewrite
