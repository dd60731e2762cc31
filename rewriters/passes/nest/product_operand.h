// One operand of a matrix product on its way into shared memory.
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

/// The tile of an operand that a block holds for one trip.
struct Staging {
  bool isRows;
  /// It has `extent` of the operand's own positions from `origin` on, and `depth` terms of each.
  ir::Var origin;
  int extent, depth;
  /// Those of the block, and the int that numbers them.
  int threads;
  ir::Var rank;
  /// If so, it is kept as it lies in memory. If not, it is widened, and has a line for each term.
  bool isForTensorCores;
  /// Whether a float that is left out is marked as such. Otherwise it is a zero.
  bool marksGaps = false;
};

class ProductOperand {
public:
  /// It adds the preconditions of wide loads.
  ProductOperand(Program &program, const MatrixProduct &product, Staging staging, FlatIndex own, FlatIndex depth);

  const FlatIndex &own() const { return own_; }
  /// That of the tile's cells.
  ir::Type type() const { return shared_->type; }
  int64_t sharedBytes() const { return shared_->count * sizeOf(type()); }
  /// Whether the block's threads can share out the tile evenly.
  bool fitsBlock() const;
  int bytesPerLoad() const { return chunk_ * size_; }
  bool isWide() const { return chunk_ > 1; }
  bool hasLinesAlongDepth() const { return runsAlongDepth_ && staging_.isForTensorCores; }
  bool marksGaps() const { return staging_.marksGaps; }
  /// Whether the tile holds wide pieces of memory as they are.
  bool isPlainCopy() const;
  /// Whether those go straight to shared memory.
  bool isAsynchronous() const { return mayBeAsynchronous_ && isPlainCopy(); }

  ir::Block declarations() const { return declarations_; }
  /// Loads the thread's share of the trip that starts at `first`. Terms beyond the last leave the sums as they are.
  ir::Block fetch(const ir::Expr &first, const ir::Expr &copy) const;
  /// Moves it on to that one of the two copies in shared memory, unless it is on its way there.
  ir::Block commit(const ir::Expr &copy) const;
  /// Reads `type` from the tile, at a position and a term that are counted from its first.
  ir::Expr cell(ir::Type type, const ir::Expr &copy, const ir::Expr &position, const ir::Expr &term) const;
  /// Whether a cell's value is no mark of a gap.
  static ir::Expr isPresent(const ir::Expr &value);

private:
  bool requireWideLoads(Program &program, const MatrixProduct::Index &along, int bytes) const;
  void layOut(const std::string &name);
  void keepOwnIndices(const std::string &name);
  /// The position and the term of the thread's chunk on this turn.
  std::pair<ir::Expr, ir::Expr> chunkAt(const ir::Var &turn) const;
  ir::Expr positionInMatrix(const ir::Expr &inTile) const;
  ir::Stmt fetchWide(const ir::Expr &value, const ir::Expr &exists, const ir::Var &turn, const ir::Expr &copy) const;
  ir::Expr padding() const;
  ir::Expr held(const ir::Expr &index) const;
  /// An element of the chunk, as the tile holds it.
  ir::Expr unpacked(const ir::Var &turn, const ir::Expr &item) const;
  int chunksPerLine() const { return (runsAlongDepth_ ? staging_.depth : staging_.extent) / chunk_; }
  int turns() const { return staging_.extent * staging_.depth / chunk_ / staging_.threads; }
  int registersPerTurn() const { return bytesPerLoad() / sizeOf(registers_->type); }

  MatrixProduct::Operand operand_;
  Staging staging_;
  FlatIndex own_, depth_;
  int size_;
  bool mayBeAsynchronous_;
  /// Whether neighbours in memory are successive terms of a sum.
  bool runsAlongDepth_ = false;
  /// In elements: one load, and one line of the tile.
  int chunk_ = 1, pitch_ = 0;
  /// `present_` has a bit for each turn.
  ir::Var shared_, registers_, present_;
  ir::Block declarations_;
  /// The operand's own indices for the thread's loads: scalars, or arrays by turn if it runs along the depth.
  ir::VarMap<ir::Var> kept_;
};

ir::Var makeRegisters(const std::string &name, ir::Type type, int count);
ir::Expr itemOf(const ir::Var &array, const ir::Expr &index);

} // namespace warpsmith::rewrite
