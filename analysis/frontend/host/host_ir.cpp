#include "analysis/frontend/host/host_ir.h"

#include "analysis/frontend/host/platform_calls.h"
#include "analysis/frontend/host/reach.h"

namespace warpsmith::frontend::host {
namespace {

constexpr int kDeepestCall = 8, kMostCalls = 400;
constexpr const char *kReadsResults = "this statement reads memory that the GPU may have written";
constexpr const char *kNotFollowed = "this statement has effects that are not followed";

bool isText(clang::QualType type) { return type->isPointerType() && type->getPointeeType()->isAnyCharacterType(); }

/// Kinds of node whose whole effect is that of their children. Any other kind has to be lowered by name.
bool isPlain(const Stmt &statement) {
  using namespace clang;
  return isa<NullStmt, AttributedStmt, ParenExpr, CastExpr, UnaryOperator, BinaryOperator, DeclRefExpr, MemberExpr,
             ArraySubscriptExpr, IntegerLiteral, FloatingLiteral, CharacterLiteral, clang::StringLiteral,
             PredefinedExpr, CXXBoolLiteralExpr, CXXNullPtrLiteralExpr, GNUNullExpr, CXXThisExpr, InitListExpr,
             ImplicitValueInitExpr, CXXScalarValueInitExpr, FullExpr, MaterializeTemporaryExpr,
             SubstNonTypeTemplateParmExpr, StmtExpr, SourceLocExpr, CXXStdInitializerListExpr, SizeOfPackExpr,
             TypeTraitExpr>(statement) &&
         !isa<CXXDynamicCastExpr>(statement);
}

class Lowerer {
public:
  explicit Lowerer(const Index &index) : index_(index) {}

  Node blockOf(const Stmt *statement) {
    Node block{.source = statement};
    add(statement, block);
    return block;
  }

private:
  static void act(Effect effect, const Stmt &source, std::string text, Node &block) {
    block.parts.push_back({Node::Kind::Action, &source, {}, effect, std::move(text)});
  }

  static void assign(const VarDecl *variable, const Expr *value, const Stmt &source, Node &block) {
    block.parts.push_back({.kind = Node::Kind::Action,
                           .source = &source,
                           .effect = Effect::Assigns,
                           .variable = variable,
                           .value = value});
  }

  void read(const Expr &place, Node &block) const {
    // Polling is a way to wait.
    if (place.getType().isVolatileQualified())
      act(Effect::Unknown, place, kReadsResults, block);
    else if (reachOf(index_, place, bindings_) != Reach::Private)
      act(Effect::Reads, place, kReadsResults, block);
  }

  void write(const Expr &place, const Expr *value, const Stmt &source, Node &block) {
    const Reach reach = reachOf(index_, place, bindings_);
    if (reach == Reach::Anyone || place.getType().isVolatileQualified())
      return act(Effect::Writes, source, "this statement writes to memory", block);
    if (reach == Reach::Exposed)
      act(Effect::Reads, source, "this statement writes a variable that the GPU may read", block);
    const VarDecl *variable = variableIn(place);
    const bool isNamed = variable && !variable->getType()->isReferenceType();
    if (isNamed && bindings_.places.erase(variable) > 0) act(Effect::Unknown, source, kNotFollowed, block);
    assign(isNamed ? variable : nullptr, reach == Reach::Private ? value : nullptr, source, block);
  }

  void addDeclarations(const clang::DeclStmt &statement, Node &block) {
    if (const VarDecl *variable = destructedIn(statement))
      return act(Effect::Unknown, statement, "'" + variable->getNameAsString() + "' has a destructor", block);
    for (const clang::Decl *declaration : statement.decls()) {
      const auto *variable = dyn_cast<VarDecl>(declaration);
      if (!variable) continue;
      if (variable->hasAttr<clang::CleanupAttr>() || variable->getType()->isVariablyModifiedType() ||
          isa<clang::DecompositionDecl>(variable))
        act(Effect::Unknown, statement, kNotFollowed, block);
      add(variable->getInit(), block);
      const bool isKnown = variable->hasLocalStorage() && !variable->getType()->isReferenceType() &&
                           !index_.isAliased(*variable, Index::Captures::AreFollowed);
      assign(variable, isKnown ? variable->getInit() : nullptr, statement, block);
    }
  }

  void addBlock(const clang::CompoundStmt &statement, Node &block) {
    for (const Stmt *inner : statement.body()) block.parts.push_back(blockOf(inner));
    for (const Stmt *inner : statement.body())
      if (const VarDecl *variable = destructedIn(*inner))
        act(Effect::Unknown, *inner, "'" + variable->getNameAsString() + "' has a destructor", block);
  }

  void addBranch(const Stmt &source, const Expr *condition, const Stmt *then, const Stmt *otherwise, Node &block) {
    block.parts.push_back({.kind = Node::Kind::Branch,
                           .source = &source,
                           .parts = {blockOf(condition), blockOf(then), blockOf(otherwise)},
                           .value = condition});
  }

  void addLoop(const Stmt &source, std::initializer_list<const Stmt *> first, std::initializer_list<const Stmt *> tests,
               std::initializer_list<const Stmt *> body, const Stmt *step, Node &block) {
    Node loop{.kind = Node::Kind::Loop, .source = &source, .repeats = isLoop(source)};
    for (const auto &statements : {first, tests, body, {step}}) {
      Node &part = loop.parts.emplace_back();
      for (const Stmt *statement : statements) add(statement, part);
    }
    block.parts.push_back(std::move(loop));
  }

  /// Returns false if it is no branch, loop or jump.
  bool addControl(const Stmt &statement, Node &block) {
    if (const auto *branch = dyn_cast<clang::IfStmt>(&statement); branch && branch->getCond()) {
      add(branch->getInit(), block);
      add(branch->getConditionVariableDeclStmt(), block);
      addBranch(statement, branch->getCond(), branch->getThen(), branch->getElse(), block);
    } else if (const auto *choice = dyn_cast<clang::ConditionalOperator>(&statement)) {
      addBranch(statement, choice->getCond(), choice->getTrueExpr(), choice->getFalseExpr(), block);
    } else if (const auto *logical = dyn_cast<clang::BinaryOperator>(&statement); logical && logical->isLogicalOp()) {
      const bool isAnd = logical->getOpcode() == clang::BO_LAnd;
      addBranch(statement, logical->getLHS(), isAnd ? logical->getRHS() : nullptr, isAnd ? nullptr : logical->getRHS(),
                block);
    } else if (const auto *counted = dyn_cast<clang::ForStmt>(&statement)) {
      addLoop(statement, {counted->getInit()}, {counted->getConditionVariableDeclStmt(), counted->getCond()},
              {counted->getBody()}, counted->getInc(), block);
    } else if (const auto *tested = dyn_cast<clang::WhileStmt>(&statement)) {
      addLoop(statement, {}, {tested->getConditionVariableDeclStmt(), tested->getCond()}, {tested->getBody()}, nullptr,
              block);
    } else if (const auto *repeated = dyn_cast<clang::DoStmt>(&statement)) {
      addLoop(statement, {}, {}, {repeated->getBody()}, repeated->getCond(), block);
    } else if (const auto *range = dyn_cast<clang::CXXForRangeStmt>(&statement)) {
      addLoop(statement, {range->getInit(), range->getRangeStmt(), range->getBeginStmt(), range->getEndStmt()},
              {range->getCond()}, {range->getLoopVarStmt(), range->getBody()}, range->getInc(), block);
    } else if (const auto *result = dyn_cast<clang::ReturnStmt>(&statement)) {
      add(result->getRetValue(), block);
      act(Effect::Returns, statement, "this statement leaves the function", block);
      block.parts.back().value = result->getRetValue();
    } else if (isa<clang::BreakStmt, clang::ContinueStmt>(statement)) {
      act(isa<clang::BreakStmt>(statement) ? Effect::Breaks : Effect::Continues, statement,
          "this statement leaves the block", block);
    } else {
      return false;
    }
    return true;
  }

  /// `arguments` are for the parameters, and have been lowered into `prelude`.
  void addBody(const Stmt &source, const FunctionDecl *callee, llvm::ArrayRef<const Expr *> arguments, Reach object,
               Node prelude, Node &block) {
    const FunctionDecl *definition = callee ? callee->getDefinition() : nullptr;
    const auto *method = dyn_cast_or_null<clang::CXXMethodDecl>(callee);
    if (!definition || !definition->getBody() || (method && method->isVirtual()) || depth_ == kDeepestCall ||
        ++calls_ > kMostCalls || !index_.isAsTheHostSeesIt(*definition)) {
      block.parts.push_back(std::move(prelude));
      return act(Effect::Unknown, source,
                 callee ? "this statement calls " + callee->getNameAsString()
                        : "this statement calls through a pointer",
                 block);
    }
    if (index_.mayChange(*definition)) {
      block.parts.push_back(std::move(prelude));
      return act(Effect::Unknown, source,
                 "this statement calls " + callee->getNameAsString() + " from a header" + kNeedsPlan, block);
    }
    // A lambda's `this` is that of the function around it.
    Bindings inner{bindings_.places, method && method->getParent()->isLambda() ? Reach::Anyone : object};
    for (const auto [parameter, argument] : llvm::zip(definition->parameters(), arguments)) {
      inner.places.erase(parameter);
      if (parameter->getType()->isReferenceType()) inner.places[parameter] = reachOf(index_, *argument, bindings_);
      if (isText(parameter->getType())) inner.places[parameter] = reachOfText(index_, *argument, bindings_);
      const bool isKnown =
          !parameter->getType()->isReferenceType() || parameter->getType().getNonReferenceType().isConstQualified();
      assign(parameter, isKnown ? argument : nullptr, source, prelude);
    }
    std::swap(inner, bindings_);
    ++depth_;
    Node body;
    if (const auto *constructor = dyn_cast<clang::CXXConstructorDecl>(definition))
      for (const clang::CXXCtorInitializer *member : constructor->inits()) add(member->getInit(), body);
    add(definition->getBody(), body);
    --depth_;
    std::swap(inner, bindings_);
    block.parts.push_back({.kind = Node::Kind::Call,
                           .source = &source,
                           .parts = {std::move(prelude), std::move(body)},
                           .callee = definition});
  }

  void addConstruction(const clang::CXXConstructExpr &construction, Node &block) {
    Node prelude;
    for (const Expr *argument : construction.arguments()) add(argument, prelude);
    if (!construction.getConstructor()->isTrivial())
      return addBody(construction, construction.getConstructor(), {construction.getArgs(), construction.getNumArgs()},
                     Reach::Private, std::move(prelude), block);
    block.parts.push_back(std::move(prelude));
    for (const Expr *argument : construction.arguments()) read(*argument, block);
  }

  void addCall(const CallExpr &call, Node &block) {
    Node prelude;
    const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&call);
    if (launch)
      for (const Expr *part : launch->getConfig()->arguments()) add(part, prelude);
    add(call.getCallee(), prelude);
    for (const Expr *argument : call.arguments()) add(argument, prelude);

    const FunctionDecl *callee = call.getDirectCallee();
    const std::optional<Effect> effect = launch ? Effect::Launch : runtimeEffectOf(call);
    const bool assigns = callee && callee->isTrivial() && callee->getOverloadedOperator() == clang::OO_Equal &&
                         isa<clang::CXXOperatorCallExpr>(call);
    // Clang gives these no bodies.
    const bool casts = callee && llvm::is_contained({clang::Builtin::BImove, clang::Builtin::BIforward,
                                                     clang::Builtin::BIaddressof, clang::Builtin::BI__addressof},
                                                    static_cast<clang::Builtin::ID>(callee->getBuiltinID()));
    if (!effect && !assigns && !casts && !onlyUsesArguments(call)) {
      const auto *method = dyn_cast_or_null<clang::CXXMethodDecl>(callee);
      const auto *member = dyn_cast<clang::CXXMemberCallExpr>(&call);
      const bool objectIsFirst = method && isa<clang::CXXOperatorCallExpr>(call);
      const Expr *object = member ? member->getImplicitObjectArgument() : objectIsFirst ? call.getArg(0) : nullptr;
      return addBody(call, callee, llvm::ArrayRef(call.getArgs(), call.getNumArgs()).drop_front(objectIsFirst ? 1 : 0),
                     object ? reachOf(index_, *object, bindings_) : Reach::Anyone, std::move(prelude), block);
    }
    block.parts.push_back(std::move(prelude));
    if (effect)
      return act(*effect, call,
                 launch ? "this statement launches another kernel"
                        : "this statement calls " + callee->getNameAsString(),
                 block);
    if (assigns) {
      read(*call.getArg(1), block);
      return write(*call.getArg(0), nullptr, call, block);
    }
    for (const Expr *argument : llvm::drop_begin(call.arguments(), isa<clang::CXXOperatorCallExpr>(call) ? 1 : 0)) {
      if (isText(argument->getType()) && reachOfText(index_, *argument, bindings_) != Reach::Private)
        act(Effect::Reads, call, kReadsResults, block);
      if (argument->isGLValue() && !casts) read(*argument, block);
    }
  }

  void add(const Stmt *statement, Node &block) {
    if (!statement || isa<clang::UnaryExprOrTypeTraitExpr, clang::CXXNoexceptExpr>(statement) ||
        addControl(*statement, block))
      return;
    if (const auto *defaulted = dyn_cast<clang::CXXDefaultArgExpr>(statement)) return add(defaulted->getExpr(), block);
    if (const auto *defaulted = dyn_cast<clang::CXXDefaultInitExpr>(statement)) return add(defaulted->getExpr(), block);
    if (const auto *compound = dyn_cast<clang::CompoundStmt>(statement)) return addBlock(*compound, block);
    if (const auto *declarations = dyn_cast<clang::DeclStmt>(statement)) return addDeclarations(*declarations, block);
    if (const auto *call = dyn_cast<CallExpr>(statement)) return addCall(*call, block);
    if (const auto *construction = dyn_cast<clang::CXXConstructExpr>(statement))
      return addConstruction(*construction, block);
    if (const auto *lambda = dyn_cast<clang::LambdaExpr>(statement)) {
      for (const Expr *capture : lambda->capture_inits()) add(capture, block);
      return;
    }
    if (!isPlain(*statement))
      return act(Effect::Unknown, *statement,
                 isa<clang::CXXThrowExpr>(statement) ? "this statement throws" : kNotFollowed, block);

    for (const Stmt *child : statement->children()) add(child, block);
    if (const auto *list = dyn_cast<clang::InitListExpr>(statement)) add(list->getArrayFiller(), block);
    if (const auto *cast = dyn_cast<clang::CastExpr>(statement);
        cast && llvm::is_contained({clang::CK_LValueToRValue, clang::CK_LValueToRValueBitCast}, cast->getCastKind()))
      read(*cast->getSubExpr(), block);
    if (const auto *binary = dyn_cast<clang::BinaryOperator>(statement); binary && binary->isAssignmentOp())
      write(*binary->getLHS(), binary->isCompoundAssignmentOp() ? nullptr : binary->getRHS(), *binary, block);
    if (const auto *unary = dyn_cast<clang::UnaryOperator>(statement); unary && unary->isIncrementDecrementOp())
      write(*unary->getSubExpr(), nullptr, *unary, block);
  }

  const Index &index_;
  Bindings bindings_;
  int depth_ = 0, calls_ = 0;
};

} // namespace

const Node *Node::find(const std::function<bool(const Node &)> &matches) const {
  if (matches(*this)) return this;
  for (const Node &part : parts)
    if (const Node *found = part.find(matches)) return found;
  return nullptr;
}

Node lower(const Index &index, const Stmt &statement) { return Lowerer(index).blockOf(&statement); }

} // namespace warpsmith::frontend::host
