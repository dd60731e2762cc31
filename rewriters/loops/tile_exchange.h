// Passes the cells that one sweep reads of other threads through shared memory.
#pragma once

#include "rewriters/loops/tile_shape.h"

namespace warpsmith::rewrite {

/// A neighbour of a thread at the block's edge lies in padding, or is the wrong one. Its cell is spoilt anyway.
class TileExchange {
public:
  /// `cells` are a thread's registers for each field.
  TileExchange(const Lattice::Sweep &sweep, const TileShape &shape, const std::vector<ir::Var> &cells);

  bool isNeeded() const { return !fields_.empty(); }
  int64_t sharedBytes() const { return sharedBytes_; }
  /// The 32-bit words that a thread stores and loads.
  int words() const { return words_; }

  /// The memory that it uses starts `half` times `halfBytes` into `shared`.
  ir::Block write(const ir::Var &shared, const Polynomial &half, int64_t halfBytes, const ir::Var &rank) const;
  /// Afterwards, the value that a neighbour of one of the thread's cells had before the sweep.
  ir::Expr valueOf(size_t field, const Lattice::Point &cell, const Lattice::Tap &tap) const;

private:
  /// Cells that each thread shows to the others. They lie a block's threads apart, from `offset` bytes on.
  struct Slab {
    Patch patch;
    int64_t offset = 0;
  };

  struct Field {
    ir::Var cells;
    /// Registers for the thread's cells and those around them.
    Patch window;
    ir::Var near;
    /// By the distance to the thread that has them.
    std::map<Lattice::Tap, Patch> foreign;
    std::vector<Slab> slabs;
  };

  void addTap(Field &field, const Lattice::Tap &tap) const;
  void chooseSlabs(Field &field) const;
  Patch inOwner(Patch patch, const Lattice::Tap &owner) const;
  int ranksTo(const Lattice::Tap &owner) const;

  TileShape shape_;
  Patch own_;
  std::map<size_t, Field> fields_;
  int64_t sharedBytes_ = 0;
  int words_ = 0;
};

} // namespace warpsmith::rewrite
