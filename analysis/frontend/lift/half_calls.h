// The functions of cuda_fp16.h and cuda_bf16.h. Constructors and operators are inlined until they reach these.
#pragma once

#include "analysis/frontend/lift/types.h"
#include "analysis/ir/half.h"

namespace warpsmith::frontend::lift {

/// The format, if the function only takes scalars and halves of that one format, and returns one of those. Of the
/// functions on pairs, this holds only for the arithmetic that compilers fuse.
std::optional<ir::Type> halfFormatOf(const clang::FunctionDecl &function, const Types &types);

/// `arguments` and the result hold halves as their bits.
ir::Expr callOnHalves(ir::Type format, const std::string &name, std::vector<ir::Expr> arguments, ir::Type result);

/// Keeps products of halves from being fused into later sums. If the body has such a sum itself, they stay as they are
/// until its machine code is read. Where the sum saturates, the place of a product is returned.
std::optional<Location> roundHalfProducts(ir::Block &body);

} // namespace warpsmith::frontend::lift
