// When an expression may be evaluated somewhere else than where it stands.
#pragma once

#include "analysis/ir/stmt.h"

#include <span>

namespace warpsmith::structure {

/// Whether `expr` could have another value after `stmt` than before it.
bool disturbs(const ir::Stmt &stmt, const ir::Expr &expr);
bool disturbs(std::span<const ir::Stmt> statements, const ir::Expr &expr);

/// How often `variable` is read in the statement's own expressions, and in those of the statements inside it too.
int directReads(const ir::Stmt &stmt, const ir::Var &variable);
int reads(const ir::Stmt &stmt, const ir::Var &variable);
/// Whether `stmt`, or a statement inside it, reads or assigns `variable`.
bool touches(const ir::Stmt &stmt, const ir::Var &variable);

/// The value of `result` after `statements` as one expression, if they only compute scalars of their own and it stays
/// short. Otherwise null.
ir::Expr asExpression(std::span<const ir::Stmt> statements, ir::Expr result);
/// What `stmt` gives to `variable` as one expression, if it is an assignment or branches that end in one, and does
/// nothing else. Otherwise null.
ir::Expr assignedValue(const ir::Stmt &stmt, const ir::Var &variable);

} // namespace warpsmith::structure
