#include "analysis/frontend/host/settling.h"

#include "analysis/frontend/host/copies.h"
#include "analysis/frontend/host/platform_calls.h"

namespace warpsmith::frontend::host {

bool isOnStreamOf(const CallExpr &call, const clang::CUDAKernelCallExpr &launch, const Watch &since) {
  const Expr *own = streamOf(call), *other = streamOf(launch);
  if (!own || !other) return own == other;
  const VarDecl *variable = variableIn(*own);
  return variable && variable == variableIn(*other) && !variable->getType()->isReferenceType() &&
         !since.mayBeAssigned(*variable);
}

Settling settlingAfter(const Index &index, const clang::CUDAKernelCallExpr &launch, llvm::ArrayRef<const Stmt *> rest,
                       const Stmt &statement, std::set<const FunctionDecl *> &followed) {
  Settling result = Settling::ByWait;
  std::optional<Watch> watch;
  const auto roleOf = [&](const Node &action) {
    const auto &call = *llvm::cast<CallExpr>(action.source);
    if (action.is(Effect::Copy)) {
      const bool downloads = hostSideOf(call) == call.getArg(0);
      result = downloads ? Settling::ByCopy : result;
      return downloads ? Role::Settles : Role::Observes;
    }
    if (action.is(Effect::Wait) && call.getNumArgs() == 0) return Role::Settles;
    if (action.is(Effect::CopiesOnStream) || !isOnStreamOf(call, launch, *watch)) return Role::Observes;
    return action.is(Effect::Wait) ? Role::Settles : Role::IsOrdered;
  };
  watch.emplace(index, WatchRules{.roleOf = roleOf, .memoryIsExposed = true, .mayFlush = false});
  const auto observes = [&](const Stmt &next) {
    return watch->isOpen() && watch->obstacleIn(lower(index, next)).has_value();
  };

  if (llvm::any_of(rest, [&](const Stmt *next) { return observes(*next); })) return Settling::Never;
  for (const Stmt *done = &statement; watch->isOpen(); done = index.parentOf(*done)) {
    const Stmt *outer = index.parentOf(*done);
    if (const auto *block = dyn_cast_or_null<clang::CompoundStmt>(outer)) {
      for (const Stmt *next : llvm::make_range(llvm::find(block->body(), done) + 1, block->body_end()))
        if (observes(*next)) return Settling::Never;
      if (watch->isOpen() && llvm::any_of(block->body(), [](const Stmt *one) { return destructedIn(*one); }))
        return Settling::Never;
    } else if (!outer || (isLoop(*outer) ? watch->obstacleIn(lower(index, *outer), outer).has_value()
                                         : !isa<clang::IfStmt>(outer))) {
      return Settling::Never;
    }
  }
  followed.merge(watch->followed);
  return result;
}

} // namespace warpsmith::frontend::host
