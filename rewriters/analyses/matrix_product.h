// Nests whose points each sum products of two operands, where each operand is the same along some axes.
#pragma once

#include "rewriters/core/program.h"

#include <variant>

namespace warpsmith::rewrite {

struct MatrixProduct {
  /// An axis or a loop's counter. Both ends are uniform.
  struct Index {
    ir::Var variable;
    Polynomial begin, count;
  };
  /// Several that count as one, the fastest first.
  using Indices = std::vector<Index>;

  struct Operand {
    /// Before it is widened, over the indices alone.
    ir::Expr value;
    ir::Type format;
    /// The same as it is multiplied.
    ir::Expr widened;
    /// The terms for which one of these fails are left out. Each guards the next.
    std::vector<ir::Expr> conditions;
    /// The axes that it alone depends on.
    Indices own;
  };

  /// The nest's first axis does not belong to `rows`.
  Operand rows, columns;
  Indices depth, batch;
  /// The body is `before`, the loops that add to `sum`, and `after`.
  ir::Block before, after;
  ir::Var sum;
  /// Its value after one more term.
  ir::Expr update;
  Location location;
};

Polynomial countOf(const MatrixProduct::Indices &indices);

/// It adds the checks under which each operand may be read at any time, and for any indices at which its conditions
/// hold. If it fails, the program is left in no useful state.
std::variant<MatrixProduct, Reason> asMatrixProduct(Program &program);

} // namespace warpsmith::rewrite
