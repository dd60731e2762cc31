// A footprint's copy in shared memory: its layout, and the code with which a block fills it.
#pragma once

#include "rewriters/analyses/footprint.h"

namespace warpsmith::rewrite {

class SharedTile {
public:
  /// Takes room for `copies` of the footprint, and adds the preconditions and margins of wide loads. Nothing if there
  /// is no room, or too much for each thread to fetch.
  static std::optional<SharedTile> allocate(Program &program, const Footprint &footprint, int copies);

  /// Declares the registers that a thread's share passes through.
  ir::Stmt declareRegisters() const;
  /// Loads that share of the footprint, with `counter`, if there is one, at `trip`.
  ir::Stmt fetch(const Facts &known, const ir::Var &counter, const Polynomial &trip) const;
  /// Moves it on to shared memory. `copy` is an int.
  ir::Stmt commit(const Facts &known, const ir::Expr &copy) const;
  /// What stands for the Load of one of the footprint's accesses.
  ir::Expr placeOf(size_t member, const Facts &known, const ir::Expr &copy) const;

  std::string describe() const;

private:
  SharedTile(const Program &program, Footprint footprint);

  void chooseChunks(Program &program);
  void layOut();
  int64_t chunks() const;
  int64_t turns() const;
  ir::Expr placeAt(const std::vector<Polynomial> &cell, const Polynomial &start, const Facts &known,
                   const ir::Expr &copy) const;

  /// The code for one chunk, given its cell counted from `first_` and its place in the registers.
  using ChunkCode = std::function<ir::Block(const std::vector<Polynomial> &, const ir::Expr &, const Facts &)>;
  ir::Stmt forEachChunk(Facts known, const ChunkCode &code) const;
  ir::Stmt move(const ir::Expr &memory, const ir::Expr &registers, bool toMemory) const;
  ir::Expr isNeeded(const std::vector<Polynomial> &cell, const Facts &known) const;

  std::vector<Axis> axes_;
  int threads_;
  Footprint footprint_;
  int size_;
  /// The elements of one load from global memory.
  int chunk_ = 1;
  /// The first cell that it holds, and how many there are on each level.
  Cell first_, extents_;
  /// In elements; the last is that of the copies.
  std::vector<int64_t> pitches_;
  /// Elements left out after each thread's part along the first sweep, so that neighbours use different banks.
  int64_t padding_ = 0;
  ir::Var shared_, registers_;
};

} // namespace warpsmith::rewrite
