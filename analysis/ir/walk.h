// Traversals of expressions and statements.
#pragma once

#include "analysis/ir/stmt.h"

#include <functional>

namespace warpsmith::ir {

using ExprMap = std::function<Expr(const Expr &)>;

/// Visits `expr` and then its operands.
void forEachNode(const Expr &expr, const std::function<void(const Expr &)> &visit);
/// The same, without the operands that a condition may skip.
void forEachSureNode(const Expr &expr, const std::function<void(const Expr &)> &visit);
bool anyNode(const Expr &expr, const std::function<bool(const Expr &)> &matches);
/// Rebuilds from the leaves up; `rewrite` sees each node with its operands already rewritten.
Expr transform(const Expr &expr, const ExprMap &rewrite);
Expr substitute(const Expr &expr, const VarMap<Expr> &values);
bool mentions(const Expr &expr, const VarSet &variables);
bool hasLoad(const Expr &expr);

/// The blocks and the expressions that a statement holds directly. Targets are among the expressions.
std::vector<Block *> blocksOf(Stmt &stmt);
std::vector<const Block *> blocksOf(const Stmt &stmt);
std::vector<Expr *> expressionsOf(Stmt &stmt);
std::vector<Expr> expressionsOf(const Stmt &stmt);
/// Its expressions, but of a Store's target only the index.
std::vector<Expr> valuesReadBy(const Stmt &stmt);
/// The place that a Store, an atomic or a Transfer writes, or null.
Expr targetOf(const Stmt &stmt);
/// The variable that a Declare, an Effect or a For introduces, or null.
Var declaredBy(const Stmt &stmt);
/// The same, or the variable of an Assign.
Var setBy(const Stmt &stmt);

/// Visits statements at every depth, each before those inside it.
void forEachStmt(const Block &block, const std::function<void(const Stmt &)> &visit);
void editEachStmt(Block &block, const std::function<void(Stmt &)> &edit);
/// Visits blocks at every depth, each after those inside it.
void editEachBlock(Block &block, const std::function<void(Block &)> &edit);
bool anyStmt(const Block &block, const std::function<bool(const Stmt &)> &matches);
void forEachNode(const Block &block, const std::function<void(const Expr &)> &visit);
bool anyNode(const Block &block, const std::function<bool(const Expr &)> &matches);
void transform(Block &block, const ExprMap &rewrite);
void substitute(Block &block, const VarMap<Expr> &values);
void replace(Block &block, const Expr &old, const Expr &value);
/// Whether it does more with floats or halves than to move them.
bool computesWithFloats(const Block &block);

bool isOpaque(const Stmt &stmt);
bool isVolatileAccess(const Stmt &stmt);
bool reachesAnywhere(const Block &block);
/// Other than to test it for null or alignment. A compiler may take two `__restrict__` pointers for unequal.
bool usesAddressOf(const Var &buffer, const Block &body);
/// Nothing if all that a launch does is to use its buffers and the user's globals, as the IR shows.
std::optional<Reason> whyEffectsAreUnknown(const Kernel &kernel);

void append(Block &block, Block more);

bool isEffect(const Stmt &stmt, EffectKind kind);
/// Whether a statement at any depth is such an effect.
bool hasEffect(const Block &block, EffectKind kind);

/// Scalars that are the target of an Assign, and memory that is written.
VarSet changedIn(const Block &block);
VarSet declaredIn(const Block &block);
/// Whether it holds a Break of a loop around it.
bool breaksOut(const Stmt &stmt);
/// A loop from 0 to `trips`.
For countedLoop(const Var &counter, int64_t trips, Block body, Unrolling unrolling = Unrolling::Full);
/// The same loop as a declaration of its counter and a While, for interpreters.
Block asWhile(const For &loop);
/// The number of trips, if the bounds are constants.
std::optional<int64_t> tripsOf(const For &loop);
/// Scalars and memory that any expression names.
VarSet mentionedIn(const Block &block);
/// Replaces variables wherever they are declared, assigned or named.
void rename(Block &block, const VarMap<Var> &replacements);
/// A copy whose declarations are new variables, so that it can stand beside the original.
Block duplicate(const Block &block);

} // namespace warpsmith::ir
