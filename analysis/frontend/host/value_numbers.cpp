#include "analysis/frontend/host/value_numbers.h"

namespace warpsmith::frontend::host {

int ValueNumbers::of(const VarDecl &variable) { return variables_.try_emplace(&variable, next_++).first->second; }

int ValueNumbers::of(const Expr &value) {
  const Expr *bare = value.IgnoreImplicit()->IgnoreParenCasts();
  const auto *copy = dyn_cast<clang::CXXConstructExpr>(bare);
  if (copy && copy->getConstructor()->isCopyOrMoveConstructor()) return of(*copy->getArg(0));
  if (const VarDecl *variable = variableIn(*bare)) return of(*variable);
  llvm::FoldingSetNodeID shape;
  bare->Profile(shape, context_, true);
  std::vector<int> leaves;
  findIn(bare, [&](const Stmt &part) {
    const VarDecl *variable = isa<clang::DeclRefExpr>(part) ? variableIn(llvm::cast<Expr>(part)) : nullptr;
    if (variable) leaves.push_back(of(*variable));
    return false;
  });
  return expressions_.try_emplace({shape, leaves}, next_++).first->second;
}

void ValueNumbers::enter(const CallExpr &call) {
  for (const clang::ParmVarDecl *parameter : definitionCalled(call)->parameters())
    variables_[parameter] = of(*call.getArg(parameter->getFunctionScopeIndex()));
}

void ValueNumbers::follow(const Stmt &statement) {
  if (const auto *declarations = dyn_cast<clang::DeclStmt>(&statement))
    for (const clang::Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration); variable && variable->hasInit())
        variables_[variable] = of(*variable->getInit());
  const auto *assignment = dyn_cast<clang::BinaryOperator>(&statement);
  if (const VarDecl *target = assignment && assignment->isAssignmentOp() ? variableIn(*assignment->getLHS()) : nullptr)
    variables_[target] = assignment->getOpcode() == clang::BO_Assign ? of(*assignment->getRHS()) : next_++;
  const auto *call = dyn_cast<CallExpr>(&statement);
  if (!call || libraryCallee(*call) != "swap" || call->getNumArgs() != 2) return;
  const VarDecl *left = variableIn(*call->getArg(0)), *right = variableIn(*call->getArg(1));
  if (!left || !right) return;
  const int held = of(*left);
  variables_[left] = of(*right);
  variables_[right] = held;
}

} // namespace warpsmith::frontend::host
