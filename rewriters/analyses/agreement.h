// The values on which all the threads of a block agree, and so the statements that they reach together.
#pragma once

#include "rewriters/core/nest.h"

namespace warpsmith::rewrite {

/// For a body without races, in which threads that read one place at one point read one value.
class Agreement {
public:
  /// `differing` are the variables from outside the body that differ between threads.
  explicit Agreement(const ir::Block &body, ir::VarSet differing = {});

  bool isCommon(const ir::Expr &expr) const;
  /// Whether threads that reach a branch or a loop together take the same way through it.
  bool keepsTogether(const ir::Stmt &stmt) const;

private:
  void visit(const ir::Block &block, bool areTogether);
  bool maySplitByBreak(const ir::Block &block) const;

  ir::VarSet differing_;
};

} // namespace warpsmith::rewrite
