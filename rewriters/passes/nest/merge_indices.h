// Finds the sums in which two indices act as one, such as `blockIdx.x * blockDim.x + threadIdx.x` or `y * width + x`.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Rewrites each sum in which the two atoms occur only as `inner + stride * outer` in terms of `merged`, which lies in
/// [0, kLongestAxis]. Other uses of them stay. Returns whether it found one.
bool mergeIndices(Program &program, const ir::Expr &inner, const ir::Expr &outer, const Polynomial &stride,
                  const ir::Var &merged);

/// Gives `index` the user's name for it, if a variable is just that.
ir::Var namedAsInBody(Program &program, const ir::Var &index);

} // namespace warpsmith::rewrite
