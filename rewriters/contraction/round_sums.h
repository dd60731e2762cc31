// Keeps the compiler from fusing anything that a pinned kernel does not spell as fused, whatever rewrites made of it.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// Follows products through variables and memory, in any order of the statements.
class ProductFlow {
public:
  explicit ProductFlow(const ir::Block &body);

  /// Whether the compiler may find a multiplication at the end of the value's computation that it is free to fuse.
  bool mayBeProduct(const ir::Expr &value) const;

private:
  ir::VarSet holders_;
};

/// A place where inline PTX adds to such a value, or multiplies, and leaves the rounding open. Nothing can pin that.
std::optional<Location> findOpenAssembly(const ir::Block &body);

/// Spells each sum that such a value reaches with __fadd_rn or its kin.
void roundSums(ir::Block &body);

/// For looser numerics, whose rewrites have to see the functions that fused calls hold.
void openFusedCalls(ir::Block &body);

} // namespace warpsmith::rewrite
