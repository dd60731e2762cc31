// Finds a stretch that leaves running totals of integers in a row of cells, by whatever network.
#pragma once

#include "rewriters/analyses/stretch.h"

namespace warpsmith::rewrite {

/// Cell i from `output` gets the combination of the cells 0 to i from `input`, or to i - 1 if it is exclusive.
struct SharedScan {
  /// Of the stretch, in statements.
  size_t length;
  SharedCell input, output;
  int64_t cells;
  ir::Type type;
  /// It is associative, and has the identity 0 if the scan is exclusive.
  ir::Op op;
  bool isExclusive;
};

/// Grows the stretch until later statements need nothing of it but such a row.
std::optional<SharedScan> scanIn(Stretch stretch);

} // namespace warpsmith::rewrite
