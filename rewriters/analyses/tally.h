// A private array that a thread clears, adds to at indices that are data, and only then reads.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

struct Tally {
  ir::Var array;
  /// Positions in the block that declares it. Statements from `readsFrom` on only read.
  size_t declaration;
  std::optional<size_t> clearing;
  size_t readsFrom;
  /// How many updates and reads a thread makes at most, if all the loops around them have constant bounds.
  std::optional<int64_t> updates, reads;
  /// The most that an element can come to, if no term is negative.
  std::optional<int64_t> ceiling;
};

std::optional<Tally> asTally(const ir::Block &block, size_t declaration, const Facts &known);

/// A tally's block without its declaration and clearing, cut where its updates end.
struct Phases {
  ir::Block updating, reading;

  Phases(ir::Block block, const Tally &tally);
  ir::Block joinedAfter(ir::Block declarations);
};

/// Replaces each update of the array. While `replacement` runs, `loops` holds those around it, outermost first.
void replaceUpdates(ir::Block &block, const ir::Var &array, std::vector<ir::For *> &loops,
                    const std::function<ir::Block(const ir::Store &)> &replacement);

/// The bits of a field that holds 0 to `ceiling`.
int bitsFor(int64_t ceiling);

/// What a Store adds to its target, or null if it does something else.
ir::Expr termOf(const ir::Store &store);

/// Whether an index of the array depends on more than counters with constant bounds.
bool isIndexedByData(const ir::Block &block, const ir::Var &array, const Facts &known);

} // namespace warpsmith::rewrite
