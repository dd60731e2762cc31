#include "analysis/frontend/launch_values.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

namespace warpsmith::frontend {
namespace {

using llvm::dyn_cast;

/// While it lives, the local variables that a function only ever reads count as constexpr, so that Clang's evaluator
/// looks through them.
class UnmodifiedLocals {
public:
  explicit UnmodifiedLocals(const clang::FunctionDecl &function) {
    // A lambda's captures may be modified outside it.
    const clang::FunctionDecl *outer = &function;
    while (const auto *parent = llvm::dyn_cast_or_null<clang::FunctionDecl>(outer->getParentFunctionOrMethod()))
      outer = parent;
    scan(outer->getBody(), false);
    std::erase_if(locals_, [&](const clang::VarDecl *local) { return modified_.contains(local); });
    for (clang::VarDecl *local : locals_) local->setConstexpr(true);
  }
  ~UnmodifiedLocals() {
    for (clang::VarDecl *local : locals_) local->setConstexpr(false);
  }
  UnmodifiedLocals(const UnmodifiedLocals &) = delete;
  UnmodifiedLocals &operator=(const UnmodifiedLocals &) = delete;

private:
  void scan(clang::Stmt *statement, bool isRead) {
    if (!statement) return;
    if (const auto *reference = dyn_cast<clang::DeclRefExpr>(statement); reference && !isRead)
      modified_.insert(reference->getDecl());
    if (auto *declarations = dyn_cast<clang::DeclStmt>(statement))
      for (clang::Decl *declaration : declarations->decls())
        if (auto *local = dyn_cast<clang::VarDecl>(declaration); local && isCandidate(*local)) locals_.push_back(local);
    if (const auto *cast = dyn_cast<clang::ImplicitCastExpr>(statement))
      isRead = cast->getCastKind() == clang::CK_LValueToRValue ||
               (cast->getCastKind() == clang::CK_NoOp && cast->getType().isConstQualified());
    else if (!llvm::isa<clang::ParenExpr, clang::MemberExpr>(statement))
      isRead = false;
    for (clang::Stmt *child : statement->children()) scan(child, isRead);
  }

  static bool isCandidate(const clang::VarDecl &local) {
    return local.hasInit() && !local.isConstexpr() && !local.getType()->isReferenceType() &&
           !local.getType()->isDependentType() && !local.getInit()->isValueDependent();
  }

  std::vector<clang::VarDecl *> locals_;
  std::set<const clang::Decl *> modified_;
};

std::optional<clang::APValue> valueOf(const clang::Expr &expression, const clang::ASTContext &context) {
  clang::Expr::EvalResult result;
  if (!expression.EvaluateAsRValue(result, context) || result.HasSideEffects) return std::nullopt;
  return result.Val;
}

std::optional<ir::Scalar> scalarOf(const clang::Expr &expression, const clang::ASTContext &context) {
  const std::optional<clang::APValue> value = valueOf(expression, context);
  if (!value || !(value->isInt() || value->isFloat())) return std::nullopt;
  const clang::QualType type = expression.getType();
  const int bytes = static_cast<int>(context.getTypeSizeInChars(type).getQuantity());
  if (bytes > 8 || (value->isFloat() && bytes < 4)) return std::nullopt;
  if (value->isFloat())
    return ir::Scalar::ofFloat(bytes == 4 ? ir::Type::F32 : ir::Type::F64, value->getFloat().convertToDouble());
  const llvm::APSInt &number = value->getInt();
  return ir::Scalar::ofInteger(type->isBooleanType() ? ir::Type::Bool : ir::integerType(bytes, number.isSigned()),
                               static_cast<int64_t>(number.extOrTrunc(64).getZExtValue()));
}

/// The call of dim3's constructor that makes this value, seen through copies and unmodified variables.
const clang::CXXConstructExpr *constructionOf(const clang::Expr &expression) {
  const clang::Expr *bare = expression.IgnoreParenCasts()->IgnoreImplicit();
  if (const auto *reference = dyn_cast<clang::DeclRefExpr>(bare)) {
    const auto *variable = dyn_cast<clang::VarDecl>(reference->getDecl());
    return variable && variable->isConstexpr() && variable->hasInit() ? constructionOf(*variable->getInit()) : nullptr;
  }
  const auto *construction = dyn_cast<clang::CXXConstructExpr>(bare);
  if (construction && construction->getConstructor()->isCopyOrMoveConstructor())
    return constructionOf(*construction->getArg(0));
  return construction;
}

void findBlock(const clang::Expr &block, const clang::ASTContext &context, LaunchSite &site) {
  const std::optional<clang::APValue> whole = valueOf(block, context);
  const clang::CXXConstructExpr *construction = constructionOf(block);
  for (unsigned axis = 0; axis < site.block.size(); ++axis) {
    std::optional<clang::APValue> extent;
    if (whole && whole->isStruct())
      extent = whole->getStructField(axis);
    else if (construction && construction->getNumArgs() == site.block.size())
      extent = valueOf(*construction->getArg(axis), context);
    if (extent && extent->isInt()) site.block.at(axis) = extent->getInt().getZExtValue();
  }
}

bool hasEffects(const clang::Stmt *statement, int depth);

bool callHasEffects(const clang::FunctionDecl *callee, int depth) {
  constexpr int kDeepest = 6;
  if (!callee || depth > kDeepest) return true;
  if (callee->isTrivial() || callee->hasAttr<clang::ConstAttr>() || callee->hasAttr<clang::PureAttr>()) return false;
  const clang::FunctionDecl *definition = nullptr;
  const auto *method = dyn_cast<clang::CXXMethodDecl>(callee);
  if (!callee->hasBody(definition) || (method && method->isVirtual())) return true;
  if (const auto *constructor = dyn_cast<clang::CXXConstructorDecl>(definition))
    for (const clang::CXXCtorInitializer *initializer : constructor->inits())
      if (hasEffects(initializer->getInit(), depth + 1)) return true;
  return hasEffects(definition->getBody(), depth + 1);
}

/// Unlike Clang's own test, this looks into functions, so that `divUp(n, 256)` and `v.data()` pass.
bool hasEffects(const clang::Stmt *statement, int depth) {
  if (!statement) return false;
  if (const auto *binary = dyn_cast<clang::BinaryOperator>(statement); binary && binary->isAssignmentOp()) return true;
  if (const auto *unary = dyn_cast<clang::UnaryOperator>(statement); unary && unary->isIncrementDecrementOp())
    return true;
  if (llvm::isa<clang::CXXNewExpr, clang::CXXDeleteExpr, clang::CXXThrowExpr, clang::AsmStmt, clang::AtomicExpr>(
          statement))
    return true;
  if (const auto *call = dyn_cast<clang::CallExpr>(statement)) {
    const clang::FunctionDecl *callee = call->getDirectCallee();
    if (callHasEffects(callee, depth) || callee->getOverloadedOperator() == clang::OO_Equal) return true;
  }
  if (const auto *construction = dyn_cast<clang::CXXConstructExpr>(statement))
    if (callHasEffects(construction->getConstructor(), depth)) return true;
  if (const auto *defaulted = dyn_cast<clang::CXXDefaultArgExpr>(statement))
    return hasEffects(defaulted->getExpr(), depth);
  return llvm::any_of(statement->children(), [&](const clang::Stmt *child) { return hasEffects(child, depth); });
}

} // namespace

void findConstants(const clang::CUDAKernelCallExpr &launch, const clang::FunctionDecl &caller, LaunchSite &site) {
  const clang::ASTContext &context = caller.getASTContext();
  const UnmodifiedLocals constants(caller);
  findBlock(*launch.getConfig()->getArg(1), context, site);
  for (unsigned i = 0; i < launch.getNumArgs(); ++i)
    if (const std::optional<ir::Scalar> value = scalarOf(*launch.getArg(i), context))
      site.constantArguments[static_cast<int>(i)] = *value;
}

bool orderMatters(const clang::CUDAKernelCallExpr &launch, const clang::FunctionDecl &caller) {
  const auto changes = [](const clang::Expr *value) { return hasEffects(value, 0); };
  const auto varies = [&](const clang::Expr *value) { return !valueOf(*value, caller.getASTContext()); };
  const auto configuration = launch.getConfig()->arguments();
  return (llvm::any_of(configuration, changes) && llvm::any_of(launch.arguments(), varies)) ||
         (llvm::any_of(launch.arguments(), changes) && llvm::any_of(configuration, varies));
}

} // namespace warpsmith::frontend
