#include "analysis/frontend/host/bystanders.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend::host {
namespace {

constexpr int kDeepestCall = 8;
constexpr const char *kReadsResults = "this statement reads memory that the GPU may have written";

bool isWait(llvm::StringRef name) {
  return name == "cudaDeviceSynchronize" || name == "cudaThreadSynchronize" || name == "cudaStreamSynchronize";
}

bool isHarmless(const CallExpr &call) {
  const llvm::StringRef name = libraryCallee(call);
  if (llvm::is_contained({"cudaGetLastError",
                          "cudaPeekAtLastError",
                          "cudaGetErrorString",
                          "cudaGetErrorName",
                          "printf",
                          "fprintf",
                          "puts",
                          "fputs",
                          "fflush",
                          "exit",
                          "abort",
                          "__assert_fail",
                          "ceil",
                          "ceilf",
                          "floor",
                          "floorf",
                          "sqrt",
                          "sqrtf",
                          "pow",
                          "powf",
                          "min",
                          "max"},
                         name))
    return true;
  const FunctionDecl *callee = call.getDirectCallee();
  if (!callee) return false;
  const bool prints = callee->getOverloadedOperator() == clang::OO_LessLess &&
                      callee->getASTContext().getSourceManager().isInSystemHeader(callee->getLocation());
  return prints || callee->hasAttr<clang::ConstAttr>();
}

/// Whether the place lies in a variable on the stack, which no kernel can reach.
bool isOwn(const Expr &place, bool objectIsLocal) {
  const Expr *bare = place.IgnoreParenImpCasts();
  if (const auto *member = dyn_cast<clang::MemberExpr>(bare)) {
    if (member->getMemberDecl()->getType()->isReferenceType()) return false;
    return member->isArrow() ? objectIsLocal && isa<clang::CXXThisExpr>(member->getBase()->IgnoreParenImpCasts())
                             : isOwn(*member->getBase(), objectIsLocal);
  }
  if (isa<clang::CXXThisExpr>(bare)) return objectIsLocal;
  const VarDecl *variable = variableIn(*bare);
  return variable && variable->hasLocalStorage() && !variable->getType()->isReferenceType();
}

/// Whether the call is handed a string that a kernel may have written. `parametersAreFixed` vouches for the caller's.
bool takesChangingText(const CallExpr &call, bool parametersAreFixed) {
  const std::function<bool(const Expr *)> mayChange = [&](const Expr *argument) {
    const Expr *text = argument->IgnoreParenImpCasts();
    const clang::QualType type = argument->getType();
    if (!type->isPointerType() || !type->getPointeeType()->isCharType()) return false;
    if (const auto *choice = dyn_cast<clang::ConditionalOperator>(text))
      return mayChange(choice->getTrueExpr()) || mayChange(choice->getFalseExpr());
    if (const auto *inner = dyn_cast<CallExpr>(text)) return !libraryCallee(*inner).starts_with("cudaGetError");
    if (isa<clang::StringLiteral, clang::PredefinedExpr>(text)) return false;
    return !parametersAreFixed || !isa_and_nonnull<clang::ParmVarDecl>(variableIn(*text));
  };
  return llvm::any_of(call.arguments(), mayChange);
}

/// Whether the name stands for memory that may lie anywhere. A helper's references were looked at where they were
/// bound.
bool namesAnyMemory(const clang::DeclRefExpr &mention, bool isInHelper) {
  const auto *variable = dyn_cast<VarDecl>(mention.getDecl());
  if (!variable) return isa<clang::BindingDecl>(mention.getDecl());
  const bool wasBound = isInHelper && variable->hasLocalStorage() && !mention.refersToEnclosingVariableOrCapture();
  return variable->hasAttr<clang::CUDADeviceAttr>() || (variable->getType()->isReferenceType() && !wasBound);
}

/// The status, if the condition holds exactly when it is an error.
const Expr *testedStatus(const Expr &condition, const clang::ASTContext &context) {
  const Expr *status = condition.IgnoreParenImpCasts();
  if (const auto *test = dyn_cast<clang::BinaryOperator>(status); test && test->getOpcode() == clang::BO_NE) {
    const auto isZero = [&](const Expr *side) {
      return side->getIntegerConstantExpr(context).value_or(llvm::APSInt::get(1)) == 0;
    };
    if (!isZero(test->getLHS()) && !isZero(test->getRHS())) return nullptr;
    status = (isZero(test->getLHS()) ? test->getRHS() : test->getLHS())->IgnoreParenImpCasts();
  }
  const auto *kind = dyn_cast_or_null<clang::EnumDecl>(status->getType()->getAsTagDecl());
  return kind && kind->getName() == "cudaError" ? status : nullptr;
}

bool givesUp(const Stmt &branch, bool mayReturn) {
  if (const auto *block = dyn_cast<clang::CompoundStmt>(&branch))
    return llvm::any_of(block->body(), [&](const Stmt *statement) { return givesUp(*statement, mayReturn); });
  const auto *expression = dyn_cast<Expr>(&branch);
  if (!expression) return mayReturn && isa<clang::ReturnStmt>(branch);
  const auto *call = dyn_cast<CallExpr>(expression->IgnoreImplicit());
  return isa<clang::CXXThrowExpr>(expression->IgnoreImplicit()) ||
         (call && call->getDirectCallee() && call->getDirectCallee()->isNoReturn());
}

} // namespace

std::optional<Reason> Bystanders::obstacleIn(const Stmt &statement) { return visit(&statement, {}); }

Reason Bystanders::blame(const std::string &what, const Stmt &statement, const Frame &frame) const {
  return {what, index_.locate(frame.call ? *frame.call : statement)};
}

std::string Bystanders::faultOf(const Stmt &statement, const Frame &frame) const {
  const auto *binary = dyn_cast<clang::BinaryOperator>(&statement);
  const auto *unary = dyn_cast<clang::UnaryOperator>(&statement);
  const Expr *written = binary && binary->isAssignmentOp()         ? binary->getLHS()
                        : unary && unary->isIncrementDecrementOp() ? unary->getSubExpr()
                                                                   : nullptr;
  if (written && !isOwn(*written, frame.objectIsLocal)) return "this statement writes to memory";
  if (isa<clang::CXXNewExpr, clang::CXXDeleteExpr, clang::AsmStmt, clang::AtomicExpr, clang::LambdaExpr,
          clang::GotoStmt, clang::IndirectGotoStmt, clang::CXXTryStmt, clang::CXXBindTemporaryExpr>(statement))
    return "this statement has effects that are not followed";
  if (const VarDecl *variable = destructedIn(statement))
    return "'" + variable->getNameAsString() + "' has a destructor";
  // Polling is a way to wait.
  const auto *read = dyn_cast<clang::ImplicitCastExpr>(&statement);
  if (read && read->getCastKind() == clang::CK_LValueToRValue && read->getSubExpr()->getType().isVolatileQualified())
    return kReadsResults;
  if (!hasWaited) return "";
  // Managed and mapped memory hold what kernels and copies wrote.
  const auto *member = dyn_cast<clang::MemberExpr>(&statement);
  const auto *mention = dyn_cast<clang::DeclRefExpr>(&statement);
  const bool reads = (unary && unary->getOpcode() == clang::UO_Deref) || isa<clang::ArraySubscriptExpr>(statement) ||
                     (member && (member->isArrow() || member->getMemberDecl()->getType()->isReferenceType()) &&
                      !isOwn(*member, frame.objectIsLocal) && isa<clang::FieldDecl>(member->getMemberDecl())) ||
                     (mention && namesAnyMemory(*mention, frame.depth > 0));
  const auto *address = dyn_cast_or_null<clang::UnaryOperator>(index_.userOf(statement));
  return reads && !(address && address->getOpcode() == clang::UO_AddrOf) ? kReadsResults : "";
}

std::optional<Reason> Bystanders::visit(const Stmt *statement, const Frame &frame) {
  if (!statement || isa<clang::UnaryExprOrTypeTraitExpr>(statement)) return std::nullopt;
  if (const auto *defaulted = dyn_cast<clang::CXXDefaultArgExpr>(statement)) return visit(defaulted->getExpr(), frame);
  if (const auto *defaulted = dyn_cast<clang::CXXDefaultInitExpr>(statement)) return visit(defaulted->getExpr(), frame);
  const auto *branch = dyn_cast<clang::IfStmt>(statement);
  // What a program does on its way out after an error is its own business.
  const Stmt *skipped =
      branch && testedStatus(*branch->getCond(), index_.context) && givesUp(*branch->getThen(), frame.depth == 0)
          ? branch->getThen()
          : nullptr;
  if (const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(statement)) {
    skipped = launch->getConfig();
    for (const Expr *part : launch->getConfig()->arguments())
      if (std::optional<Reason> obstacle = visit(part, frame)) return obstacle;
  }
  const bool hadWaited = hasWaited;
  for (const Stmt *child : statement->children())
    if (std::optional<Reason> obstacle = child == skipped ? std::nullopt : visit(child, frame)) return obstacle;
  // Its next trip would run, after the wait, what was looked at before it. `do ... while (0)` has none.
  const auto *repeated = dyn_cast<clang::DoStmt>(statement);
  const bool repeats =
      repeated ? repeated->getCond()->getIntegerConstantExpr(index_.context).value_or(llvm::APSInt::get(1)) != 0
               : isa<clang::ForStmt, clang::WhileStmt, clang::CXXForRangeStmt>(statement);
  if (repeats && hasWaited != hadWaited) return blame("this loop waits for the GPU", *statement, frame);
  if (const auto *call = dyn_cast<CallExpr>(statement)) return visitCall(*call, frame);
  if (const auto *construction = dyn_cast<clang::CXXConstructExpr>(statement))
    return visitConstruction(*construction, frame);
  const std::string fault = faultOf(*statement, frame);
  return fault.empty() ? std::nullopt : std::optional(blame(fault, *statement, frame));
}

std::optional<Reason> Bystanders::visitConstruction(const clang::CXXConstructExpr &construction, const Frame &frame) {
  const clang::CXXConstructorDecl *constructor = construction.getConstructor();
  if (constructor->isTrivial()) return std::nullopt;
  const auto *definition = dyn_cast_or_null<clang::CXXConstructorDecl>(constructor->getDefinition());
  if (!definition || frame.depth == kDeepestCall)
    return blame("this constructor has effects that are not followed", construction, frame);
  const Frame inner{frame.call ? frame.call : &construction, frame.depth + 1, true};
  for (const clang::CXXCtorInitializer *member : definition->inits())
    if (std::optional<Reason> obstacle = visit(member->getInit(), inner)) return obstacle;
  return visit(definition->getBody(), inner);
}

std::optional<Reason> Bystanders::visitCall(const CallExpr &call, const Frame &frame) {
  if (frame.depth == 0 && handles_(call)) return std::nullopt;
  if (isa<clang::CUDAKernelCallExpr>(call)) return blame("this statement launches another kernel", call, frame);
  const llvm::StringRef name = libraryCallee(call);
  if (isWait(name)) {
    hasWaited = true;
    waits.push_back(&call);
    return std::nullopt;
  }
  const auto isOwnArgument = [&](const Expr *argument) { return isOwn(*argument, frame.objectIsLocal); };
  const bool hasChangingText = takesChangingText(call, frame.textIsFixed);
  if (isHarmless(call) && hasWaited && hasChangingText) return blame(kReadsResults, call, frame);
  if (isHarmless(call) || (name == "swap" && llvm::all_of(call.arguments(), isOwnArgument))) return std::nullopt;
  const FunctionDecl *callee = call.getDirectCallee();
  if (callee && callee->isTrivial() && callee->getOverloadedOperator() == clang::OO_Equal &&
      isOwnArgument(call.getArg(0)))
    return std::nullopt;
  const FunctionDecl *definition = definitionCalled(call);
  if (!definition || !definition->getBody() || frame.depth == kDeepestCall || name.starts_with("cuda"))
    return blame(callee ? "this statement calls " + callee->getNameAsString()
                        : "this statement calls through a pointer",
                 call, frame);
  const auto *method = dyn_cast<clang::CXXMemberCallExpr>(&call);
  const Expr *object = method ? method->getImplicitObjectArgument() : nullptr;
  const bool isLocal = object && isOwnArgument(object) &&
                       (!object->getType()->isPointerType() || isa<clang::CXXThisExpr>(object->IgnoreParenImpCasts()));
  return visit(definition->getBody(), {frame.call ? frame.call : &call, frame.depth + 1, isLocal, !hasChangingText});
}

} // namespace warpsmith::frontend::host
