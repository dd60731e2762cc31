#include "analysis/frontend/lift/lifter.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"
#include "analysis/structure/exits.h"
#include "analysis/structure/motion.h"

#include <clang/AST/Attr.h>
#include <llvm/Support/SaveAndRestore.h>

namespace warpsmith::frontend::lift {

using namespace clang;
using namespace structure;

namespace {

/// The statements from one group of case labels up to the next.
struct Section {
  std::vector<const SwitchCase *> labels;
  std::vector<const Stmt *> statements;
};

std::vector<Section> sectionsOf(const SwitchStmt &stmt) {
  std::vector<const Stmt *> statements{stmt.getBody()};
  if (const auto *compound = dyn_cast<CompoundStmt>(stmt.getBody()))
    statements.assign(compound->body_begin(), compound->body_end());
  std::vector<Section> sections;
  for (const Stmt *inner : statements) {
    if (sections.empty() || isa<SwitchCase>(inner)) sections.emplace_back();
    while (const auto *label = dyn_cast<SwitchCase>(inner)) {
      sections.back().labels.push_back(label);
      inner = label->getSubStmt();
    }
    sections.back().statements.push_back(inner);
  }
  return sections;
}

bool leavesUninitialized(const Expr *initializer) {
  const auto *construction = dyn_cast_or_null<CXXConstructExpr>(initializer);
  return !initializer || (construction && construction->getConstructor()->isTrivial() &&
                          construction->getNumArgs() == 0 && !construction->requiresZeroInitialization());
}

/// Whether a jump from outside could land inside `stmt`, which then cannot be left out as unreachable.
bool holdsCaseLabel(const Stmt *stmt) {
  if (!stmt || isa<SwitchStmt, Expr>(stmt)) return false;
  return isa<SwitchCase>(stmt) || llvm::any_of(stmt->children(), holdsCaseLabel);
}

} // namespace

Value Lifter::functionBody(Frame &frame) {
  frame.returnLabel = makeLabel("returned");
  ir::Block body = emitter_.capture([&] {
    frame.body = emitter_.currentBlock();
    statement(frame.function->getBody());
  });
  resolveExits(body, frame.returnLabel);

  if (frame.result) {
    frame.returned = objects_.read(*frame.result, frame.function->getReturnType());
    const ir::Expr only = frame.returned->size() == 1 ? frame.returned->front().scalar : nullptr;
    // Branches that each end in a return are one conditional expression.
    const ir::Expr choice = only && !body.empty() ? assignedValue(body.back(), only->variable) : nullptr;
    if (choice && !disturbs(std::span(body).first(body.size() - 1), only)) {
      body.pop_back();
      frame.returned = Value{Leaf{choice}};
    } else {
      emitter_.append(std::move(frame.resultDeclarations));
    }
  }
  emitter_.append(std::move(body));
  if (!frame.returned && !frame.function->getReturnType()->isVoidType())
    emitter_.decline("calls a function that ends without returning its value");
  return frame.returned.value_or(Value{});
}

void Lifter::statement(const Stmt *stmt) {
  if (!stmt || frame_->finished) return;
  const llvm::SaveAndRestore location(emitter_.location, locate(stmt->getBeginLoc()));
  dispatch(*stmt);
}

void Lifter::dispatch(const Stmt &stmt) {
  if (const auto *expr = dyn_cast<Expr>(&stmt)) return discard(expr);
  switch (stmt.getStmtClass()) {
  case Stmt::NullStmtClass: return;
  case Stmt::CompoundStmtClass:
    for (const Stmt *inner : cast<CompoundStmt>(stmt).body()) statement(inner);
    return;
  case Stmt::DeclStmtClass:
    for (const Decl *declared : cast<DeclStmt>(stmt).decls()) declaration(*declared);
    return;
  case Stmt::IfStmtClass: return ifStatement(cast<IfStmt>(stmt));
  case Stmt::SwitchStmtClass: return switchStatement(cast<SwitchStmt>(stmt));
  case Stmt::GCCAsmStmtClass: return assembly(cast<GCCAsmStmt>(stmt));
  case Stmt::DoStmtClass: return doStatement(cast<DoStmt>(stmt));
  case Stmt::AttributedStmtClass: return attributedStatement(cast<AttributedStmt>(stmt));
  case Stmt::ReturnStmtClass: return returnStatement(cast<ReturnStmt>(stmt));
  case Stmt::ContinueStmtClass: return emitter_.emit(exitTo(frame_->continueLabel));
  case Stmt::BreakStmtClass:
    return frame_->breakLabel ? emitter_.emit(exitTo(frame_->breakLabel)) : emitter_.emit(ir::Break{});
  case Stmt::WhileStmtClass: {
    const auto &parts = cast<WhileStmt>(stmt);
    if (parts.getConditionVariable()) break;
    return loop({parts.getCond(), nullptr, [&] { statement(parts.getBody()); }});
  }
  case Stmt::ForStmtClass: {
    const auto &parts = cast<ForStmt>(stmt);
    if (parts.getConditionVariable()) break;
    statement(parts.getInit());
    return loop({parts.getCond(), parts.getInc(), [&] { statement(parts.getBody()); }});
  }
  case Stmt::CXXForRangeStmtClass: {
    const auto &parts = cast<CXXForRangeStmt>(stmt);
    statement(parts.getInit());
    for (const DeclStmt *hidden : {parts.getRangeStmt(), parts.getBeginStmt(), parts.getEndStmt()}) dispatch(*hidden);
    return loop({parts.getCond(), parts.getInc(), [&] {
                   statement(parts.getLoopVarStmt());
                   statement(parts.getBody());
                 }});
  }
  default: break;
  }
  declineNode(stmt);
}

void Lifter::declaration(const Decl &declared) {
  if (declared.isInvalidDecl()) emitter_.decline("has a declaration that Clang cannot parse");
  const auto *local = dyn_cast<VarDecl>(&declared);
  // Static variables and constexpr ones are created when they are first used.
  if (!local || !local->hasLocalStorage() || local->isConstexpr() || Globals::isShared(*local)) return;
  if (local->hasAttr<CleanupAttr>()) emitter_.decline("uses an object with a destructor");
  const QualType type = local->getType();
  if (leavesUninitialized(local->getInit())) return bind(*local, nullptr, Role::Named);
  const Value initial = initializer(local->getInit(), type);
  const bool isIntegerConstant = type.isConstQualified() && type->isIntegralOrEnumerationType() &&
                                 initial.at(0).scalar && initial[0].scalar->op == ir::Op::Constant;
  bind(*local, &initial, isIntegerConstant ? Role::Temporary : Role::Named);
}

void Lifter::bind(const VarDecl &variable, const Value *initial, Role role) {
  std::string name = variable.getNameAsString();
  // Names that begin with two underscores are the compiler's or the library's.
  name.erase(0, name.starts_with("__") ? name.find_first_not_of("_0123456789") : 0);
  frame_->variables[&variable] =
      variable.getType()->isReferenceType()
          ? emitter_.hold(objects_.target(initial->at(0)))
          : objects_.create({&variable, name.empty() ? "value" : name, role}, variable.getType(), initial);
}

void Lifter::ifStatement(const IfStmt &stmt) {
  if (stmt.isConsteval()) declineNode(stmt);
  statement(stmt.getInit());
  statement(stmt.getConditionVariableDeclStmt());
  const ir::Expr condition = scalar(stmt.getCond());
  if (const auto known = ir::integerValue(condition)) return statement(*known ? stmt.getThen() : stmt.getElse());
  emitter_.emit(ir::If{condition, emitter_.capture([&] { statement(stmt.getThen()); }),
                       emitter_.capture([&] { statement(stmt.getElse()); })});
}

void Lifter::returnStatement(const ReturnStmt &stmt) {
  Frame &frame = *frame_;
  const QualType type = frame.function->getReturnType();
  const bool isLast = emitter_.currentBlock() == frame.body;
  if (type->isVoidType()) {
    if (stmt.getRetValue()) discard(stmt.getRetValue());
  } else if (const Value returned = initializer(stmt.getRetValue(), type); isLast && !frame.result) {
    frame.returned = returned;
  } else {
    if (!frame.result)
      frame.resultDeclarations = emitter_.capture(
          [&] { frame.result = objects_.create({frame.function, "result", Role::Temporary}, type, nullptr); });
    objects_.write(*frame.result, type, returned);
  }
  frame.finished = isLast;
  if (!isLast) emitter_.emit(exitTo(frame.returnLabel));
}

ir::Block Lifter::breakable(const ir::Var &breakLabel, const ir::Var &continueLabel,
                            const std::function<void()> &lift) {
  const llvm::SaveAndRestore outerBreak(frame_->breakLabel, breakLabel);
  const llvm::SaveAndRestore outerContinue(frame_->continueLabel, continueLabel);
  return emitter_.capture(lift);
}

void Lifter::switchStatement(const SwitchStmt &stmt) {
  statement(stmt.getInit());
  statement(stmt.getConditionVariableDeclStmt());
  const ir::Expr written = scalar(stmt.getCond());
  const ir::Expr selector = emitter_.hold(convert(promoted(written->type), written), "selector");
  const auto matches = [&](const CaseStmt &label) {
    if (label.caseStmtIsGNURange()) emitter_.decline("uses a range as a case label");
    return operate(ir::Op::Eq, selector, convert(selector->type, scalar(label.getLHS())));
  };
  ir::Expr isDefault = ir::boolean(true);
  for (const SwitchCase *label = stmt.getSwitchCaseList(); label; label = label->getNextSwitchCase())
    if (const auto *single = dyn_cast<CaseStmt>(label))
      isDefault = operate(ir::Op::LogicalAnd, ir::negate(matches(*single)), isDefault);

  const ir::Var end = makeLabel("handled");
  ir::Block chain = breakable(end, frame_->continueLabel, [&] {
    ir::Expr runs = ir::boolean(false);
    bool allEarlierJump = true;
    const std::vector<Section> sections = sectionsOf(stmt);
    for (const Section &section : sections) {
      if (llvm::any_of(section.statements, holdsCaseLabel)) declineNode(*stmt.getSwitchCaseList());
      for (const SwitchCase *label : section.labels)
        runs = operate(ir::Op::LogicalOr, runs, isa<CaseStmt>(label) ? matches(*cast<CaseStmt>(label)) : isDefault);
      ir::Block body = emitter_.capture([&] {
        for (const Stmt *inner : section.statements) statement(inner);
      });
      const bool jumps = !fallsThrough(body);
      const bool takesTheRest =
          &section == &sections.back() && allEarlierJump && llvm::any_of(section.labels, llvm::IsaPred<DefaultStmt>);
      if (takesTheRest || ir::integerValue(runs) == 1)
        emitter_.append(std::move(body));
      else if (!ir::integerValue(runs))
        emitter_.emit(ir::If{runs, std::move(body), {}});
      if (jumps) runs = ir::boolean(false);
      allEarlierJump = allEarlierJump && jumps;
    }
  });
  resolveExits(chain, end);
  emitter_.append(std::move(chain));
}

void Lifter::doStatement(const DoStmt &stmt) {
  const auto body = [&] { statement(stmt.getBody()); };
  const auto repeats = stmt.getCond()->getIntegerConstantExpr(context_);
  if (!repeats || !repeats->isZero()) return loop({stmt.getCond(), nullptr, body, false});
  const ir::Var end = makeLabel("done");
  ir::Block once = breakable(end, end, body);
  resolveExits(once, end);
  emitter_.append(std::move(once));
}

void Lifter::attributedStatement(const AttributedStmt &stmt) {
  for (const Attr *attribute : stmt.getAttrs()) {
    const auto *hint = dyn_cast<LoopHintAttr>(attribute);
    if (!hint || (hint->getOption() != LoopHintAttr::Unroll && hint->getOption() != LoopHintAttr::UnrollCount))
      continue;
    const std::string where = locate(stmt.getSubStmt()->getBeginLoc()).text();
    const auto count = hint->getValue() ? hint->getValue()->getIntegerConstantExpr(context_) : std::nullopt;
    if (hint->getState() == LoopHintAttr::Disable || (count && count->isOne()))
      unrolling_[where] = ir::Unrolling::Never;
    else if (!count)
      unrolling_[where] = ir::Unrolling::Full;
  }
  statement(stmt.getSubStmt());
}

void Lifter::loop(const Loop &parts) {
  ir::Expr condition = ir::boolean(true);
  ir::Block test;
  const auto liftTest = [&] {
    if (parts.condition) test = emitter_.capture([&] { condition = scalar(parts.condition); });
  };
  if (parts.testsFirst) liftTest();
  const ir::Var next = makeLabel("skipped");
  ir::Block body = breakable(nullptr, next, parts.body);
  resolveExits(body, next);
  if (parts.increment) ir::append(body, emitter_.capture([&] { discard(parts.increment); }));
  if (!parts.testsFirst) liftTest();

  if (const ir::Expr whole = parts.testsFirst ? asExpression(test, condition) : nullptr)
    return emitter_.emit(ir::While{whole, std::move(body)});
  if (ir::integerValue(condition) != 1)
    test.push_back({ir::If{ir::negate(condition), {{ir::Break{}, emitter_.location}}, {}}, emitter_.location});
  body.insert(parts.testsFirst ? body.begin() : body.end(), test.begin(), test.end());
  emitter_.emit(ir::While{ir::boolean(true), std::move(body)});
}

} // namespace warpsmith::frontend::lift
