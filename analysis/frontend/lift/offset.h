// A distance in bytes, kept as the sum that the user's pointer arithmetic built.
#pragma once

#include "analysis/ir/expr.h"

namespace warpsmith::frontend::lift {

struct Offset {
  struct Term {
    ir::Expr index;
    int64_t scale;
  };
  std::vector<Term> terms;
  int64_t bytes = 0;

  void add(const ir::Expr &index, int64_t scale);
  /// The largest divisor of `unit` that is sure to divide the offset.
  int64_t granule(int64_t unit) const;
  /// The offset as an I64 number of `unit`s, which must divide it.
  ir::Expr count(int64_t unit) const;
  /// The same, but a lone index keeps its type.
  ir::Expr index(int64_t unit) const;
  /// The same number of elements, with each `to` bytes long instead of `from`.
  Offset rescaled(int64_t from, int64_t to) const;
};

} // namespace warpsmith::frontend::lift
