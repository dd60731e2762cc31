#include "analysis/frontend/host/watch.h"

namespace warpsmith::frontend::host {

void Watch::State::join(const State &other) {
  if (!other.isReachable) return;
  if (!isReachable) {
    *this = other;
    return;
  }
  mayHaveFailed |= other.mayHaveFailed;
  hasJustTaken &= other.hasJustTaken;
  std::erase_if(succeeded, [&](const VarDecl *variable) { return !other.succeeded.contains(variable); });
}

std::optional<Reason> Watch::obstacleIn(const Node &statement, const Stmt *loop) {
  loop_ = loop;
  scopes_.clear();
  return visit(statement);
}

bool Watch::mayBeAssigned(const VarDecl &variable) const {
  const auto isHandedOver = [&](const Stmt *mention) { return isa_and_nonnull<CallExpr>(index_.parentOf(*mention)); };
  return assigned_.contains(&variable) ||
         (assigned_.contains(nullptr) && llvm::any_of(index_.mentionsOf(variable), isHandedOver));
}

const Node *Watch::outermostCall() const {
  const auto call = llvm::find_if(scopes_, [](const Scope &scope) { return scope.node->kind == Node::Kind::Call; });
  return call == scopes_.end() ? nullptr : call->node;
}

Reason Watch::blame(const Node &action) const {
  return {action.text, index_.locate(*(outermostCall() ? outermostCall() : &action)->source)};
}

bool Watch::intercept(Interception::Kind kind, const std::optional<Span> &span) {
  if (!span || outermostCall()) return false;
  std::erase_if(interceptions,
                [&](const Interception &known) { return known.kind == kind && known.span.begin == span->begin; });
  interceptions.push_back({kind, *span, hasWaited, state_.hasJustTaken});
  return true;
}

bool Watch::isSuccess(const Expr &value) const {
  const Expr *bare = value.IgnoreImplicit()->IgnoreParenCasts();
  if (const auto *assignment = dyn_cast<clang::BinaryOperator>(bare);
      assignment && assignment->getOpcode() == clang::BO_Assign)
    return isSuccess(*assignment->getRHS());
  const std::optional<llvm::APSInt> number =
      bare->getType()->isIntegralOrEnumerationType() ? bare->getIntegerConstantExpr(index_.context) : std::nullopt;
  return number ? *number == 0 : successes_.contains(bare) || state_.succeeded.contains(variableIn(*bare));
}

std::optional<bool> Watch::truthOf(const Expr &condition) const {
  const Expr *bare = condition.IgnoreImplicit()->IgnoreParenCasts();
  if (bool known = false;
      !condition.HasSideEffects(index_.context) && condition.EvaluateAsBooleanCondition(known, index_.context))
    return known;
  if (isSuccess(*bare)) return false;
  if (const auto *call = dyn_cast<CallExpr>(bare); call && libraryCallee(*call) == "__builtin_expect")
    return truthOf(*call->getArg(0));
  if (const auto *unary = dyn_cast<clang::UnaryOperator>(bare); unary && unary->getOpcode() == clang::UO_LNot) {
    const std::optional<bool> inner = truthOf(*unary->getSubExpr());
    return inner ? std::optional(!*inner) : std::nullopt;
  }
  const auto *binary = dyn_cast<clang::BinaryOperator>(bare);
  // One side is a constant, so the other has not changed since it was read.
  if (binary && binary->isEqualityOp() && isSuccess(*binary->getLHS()) && isSuccess(*binary->getRHS()) &&
      (binary->getLHS()->isIntegerConstantExpr(index_.context) ||
       binary->getRHS()->isIntegerConstantExpr(index_.context)))
    return binary->getOpcode() == clang::BO_EQ;
  // The right side may have changed what the left one read.
  if (!binary || !binary->isLogicalOp() || findIn(binary->getRHS(), [](const Stmt &part) {
        return isa<clang::BinaryOperator>(part) && llvm::cast<clang::BinaryOperator>(part).isAssignmentOp();
      }))
    return std::nullopt;
  const bool decides = binary->getOpcode() == clang::BO_LOr;
  const std::optional<bool> left = truthOf(*binary->getLHS());
  return left == decides                                 ? left
         : left || truthOf(*binary->getRHS()) == decides ? truthOf(*binary->getRHS())
                                                         : std::nullopt;
}

std::optional<Reason> Watch::visit(const Node &node) {
  if (!state_.isReachable) return std::nullopt;
  switch (node.kind) {
  case Node::Kind::Action: return visitAction(node);
  case Node::Kind::Branch: return visitBranch(node);
  case Node::Kind::Loop: return visitLoop(node);
  case Node::Kind::Call: return visitCall(node);
  case Node::Kind::Block: break;
  }
  for (const Node &part : node.parts)
    if (std::optional<Reason> obstacle = visit(part)) return obstacle;
  return std::nullopt;
}

std::optional<Reason> Watch::visitAction(const Node &action) {
  switch (action.effect) {
  case Effect::Launch:
  case Effect::Wait:
  case Effect::Fill:
  case Effect::CopiesOnStream:
  case Effect::Copy: return visitWork(action);
  case Effect::Returns:
  case Effect::Breaks:
  case Effect::Continues: return visitJump(action);
  case Effect::ReadsStatus:
    if (state_.mayHaveFailed)
      successes_.erase(action.source);
    else
      successes_.insert(action.source);
    return std::nullopt;
  case Effect::Assigns:
    assigned_.insert(action.variable);
    // What a reference or a member stands for is not followed, so it may be any of them.
    if (!action.variable) state_.succeeded.clear();
    if (action.variable && action.value && action.variable->hasLocalStorage() && isSuccess(*action.value))
      state_.succeeded.insert(action.variable->getCanonicalDecl());
    else
      state_.succeeded.erase(action.variable);
    return std::nullopt;
  case Effect::Reads:
    if (!rules_.memoryIsExposed) return std::nullopt;
    break;
  case Effect::Writes:
  case Effect::Unknown: break;
  }
  return blame(action);
}

std::optional<Reason> Watch::visitWork(const Node &action) {
  const Role role = rules_.roleOf(action);
  successes_.insert(action.source);
  switch (role) {
  case Role::Observes: return blame(action);
  case Role::Settles: state_.isReachable = false; return std::nullopt;
  case Role::IsTaken:
    if (outermostCall() && !rules_.takesInCalls) return blame(action);
    // The variables may be from a time when no work was put off.
    state_.succeeded.clear();
    state_.mayHaveFailed = false;
    state_.hasJustTaken = true;
    return std::nullopt;
  case Role::IsOrdered:
    successes_.erase(action.source);
    state_.mayHaveFailed = true;
    return std::nullopt;
  case Role::Passes: break;
  }
  if (action.is(Effect::Wait)) {
    if (!state_.isCertain && rules_.waitsAreOwed)
      return Reason{"this statement waits on only some paths or trips", blame(action).location};
    hasWaited = true;
    state_.hasJustTaken = false;
    rules_.memoryIsExposed |= rules_.waitsExpose();
    return std::nullopt;
  }
  const bool isSeen = action.is(Effect::Launch)
                          ? intercept(Interception::Kind::CheckAfter, index_.statementAround(*action.source))
                          : intercept(Interception::Kind::CheckResult, index_.spanOf(*action.source));
  if (!isSeen) successes_.erase(action.source);
  state_.mayHaveFailed |= !isSeen;
  return std::nullopt;
}

std::optional<Reason> Watch::visitJump(const Node &jump) {
  const Node::Kind left = jump.is(Effect::Returns) ? Node::Kind::Call : Node::Kind::Loop;
  const auto scope = llvm::find_if(llvm::reverse(scopes_), [&](const Scope &one) { return one.node->kind == left; });
  if (scope == scopes_.rend()) return blame(jump);
  scope->returnsSuccess &= jump.value && isSuccess(*jump.value);
  scope->exits.join(state_);
  state_.isReachable = false;
  return std::nullopt;
}

std::optional<Reason> Watch::visitArm(const Node &branch, const Node &arm) {
  const std::vector<Interception> before = interceptions;
  const std::vector<Scope> scopes = scopes_;
  const State entry = state_;
  std::optional<Reason> obstacle = visit(arm);
  if (!obstacle) return std::nullopt;
  scopes_ = scopes;
  const auto putsOff = [&](const Node &node) {
    return node.kind == Node::Kind::Action && node.effect <= Effect::Copy && rules_.roleOf(node) == Role::IsTaken;
  };
  const auto *statement = dyn_cast<clang::IfStmt>(branch.source);
  if (!rules_.mayFlush || !statement || !statement->getIfLoc().isFileID() || arm.find(putsOff)) return obstacle;
  interceptions = before;
  if (!intercept(Interception::Kind::FlushBefore, index_.wholeSpanOf(*arm.source))) return obstacle;
  // Nothing is put off on this path until more work is taken, which may be further down and has to be looked at.
  arm.find([&](const Node &node) {
    if (node.is(Effect::Assigns) || node.is(Effect::Unknown)) assigned_.insert(node.variable);
    return false;
  });
  state_ = entry;
  return std::nullopt;
}

std::optional<Reason> Watch::visitBranch(const Node &branch) {
  if (std::optional<Reason> obstacle = visit(branch.parts[0]); obstacle || !state_.isReachable) return obstacle;
  if (const std::optional<bool> truth = truthOf(*branch.value)) return visit(branch.parts[*truth ? 1 : 2]);
  const bool wasCertain = std::exchange(state_.isCertain, false);
  State other = state_;
  if (std::optional<Reason> obstacle = visitArm(branch, branch.parts[1])) return obstacle;
  std::swap(other, state_);
  if (std::optional<Reason> obstacle = visitArm(branch, branch.parts[2])) return obstacle;
  state_.join(other);
  const auto hasLeft = [](const Scope &scope) { return scope.exits.isReachable; };
  state_.isCertain = wasCertain && llvm::none_of(scopes_, hasLeft);
  return std::nullopt;
}

std::optional<Reason> Watch::visitLoop(const Node &loop) {
  const bool isOwn = loop.source == loop_, wasCertain = state_.isCertain;
  // Nothing is put off yet when the rewrite's own loop starts.
  if (std::optional<Reason> obstacle = isOwn ? std::nullopt : visit(loop.parts[0])) return obstacle;
  scopes_.push_back({&loop});
  // A trip starts from what the one before left, which only ever gets less certain.
  for (bool hasChanged = true; hasChanged;) {
    const State start = state_;
    const bool wasExposed = rules_.memoryIsExposed, hadWaited = hasWaited;
    state_.isCertain = wasCertain && (isOwn || !loop.repeats);
    for (size_t part = 1; part < loop.parts.size(); ++part) {
      if (part + 1 == loop.parts.size()) state_.join(std::exchange(scopes_.back().exits, {.isReachable = false}));
      if (std::optional<Reason> obstacle = visit(loop.parts[part])) return obstacle;
    }
    if (loop.repeats) state_.join(start);
    hasChanged = loop.repeats && (state_.succeeded != start.succeeded || state_.mayHaveFailed != start.mayHaveFailed ||
                                  rules_.memoryIsExposed != wasExposed || hasWaited != hadWaited);
  }
  scopes_.pop_back();
  // It may be left at its test or at a break, where less was known.
  if (loop.repeats) state_.succeeded.clear();
  state_.isCertain = wasCertain && llvm::none_of(scopes_, [](const Scope &scope) { return scope.exits.isReachable; });
  return std::nullopt;
}

std::optional<Reason> Watch::visitCall(const Node &call) {
  if (std::optional<Reason> obstacle = visit(call.parts[0]); obstacle || !state_.isReachable) return obstacle;
  const bool wasCertain = state_.isCertain;
  followed.insert(call.callee);
  scopes_.push_back({&call});
  if (std::optional<Reason> obstacle = visit(call.parts[1])) return obstacle;
  if (scopes_.back().returnsSuccess && !state_.isReachable)
    successes_.insert(call.source);
  else
    successes_.erase(call.source);
  state_.join(scopes_.back().exits);
  state_.isCertain = wasCertain;
  scopes_.pop_back();
  return std::nullopt;
}

} // namespace warpsmith::frontend::host
