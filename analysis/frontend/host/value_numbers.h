// Numbers the values of straight-line host code, so that those that are probably equal have equal numbers.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

class ValueNumbers {
public:
  explicit ValueNumbers(const clang::ASTContext &context) : context_(context) {}

  int of(const Expr &value);
  /// Gives the parameters of the function that it calls the numbers of its arguments.
  void enter(const CallExpr &call);
  /// Takes note of what the statement declares, assigns or swaps.
  void follow(const Stmt &statement);

private:
  int of(const VarDecl &variable);

  const clang::ASTContext &context_;
  std::map<const VarDecl *, int> variables_;
  std::map<std::pair<llvm::FoldingSetNodeID, std::vector<int>>, int> expressions_;
  int next_ = 0;
};

} // namespace warpsmith::frontend::host
