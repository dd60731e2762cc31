// Scalars as parts of other scalars, in the device's byte order.
#pragma once

#include "analysis/ir/expr.h"

namespace warpsmith::frontend::lift {

struct Piece {
  ir::Expr value;
  /// In bytes from the start of what it is a piece of. It may reach past either end.
  int64_t offset;
};

/// The value of `type` that the pieces make up, with zeros between them. Null if there are none.
ir::Expr assemble(ir::Type type, const std::vector<Piece> &pieces);

/// `count` bits of `word` from bit `first` on, an int, as a value of `type`. A signed one gets their sign.
ir::Expr extractBits(ir::Type type, const ir::Expr &word, const ir::Expr &first, int count);
/// `word` with those bits taken from `value`.
ir::Expr insertBits(const ir::Expr &word, const ir::Expr &value, const ir::Expr &first, int count);

} // namespace warpsmith::frontend::lift
