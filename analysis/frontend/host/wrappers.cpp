#include "analysis/frontend/host/wrappers.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend::host {
namespace {

/// A copy would have its own static variables and another name, and a return could skip the launch.
bool canBeCopied(const FunctionDecl &function) {
  const auto differs = [](const Stmt &statement) {
    const auto *declarations = dyn_cast<clang::DeclStmt>(&statement);
    const auto isStatic = [](const clang::Decl *one) {
      return isa<VarDecl>(one) && llvm::cast<VarDecl>(one)->isStaticLocal();
    };
    return isa<clang::ReturnStmt, clang::LabelStmt, clang::PredefinedExpr>(statement) ||
           (declarations && llvm::any_of(declarations->decls(), isStatic));
  };
  return function.getReturnType()->isVoidType() && !isa<clang::CXXMethodDecl>(function) && !function.isExternC() &&
         !function.isVariadic() && function.getNumParams() > 0 && !function.getQualifier() &&
         !function.getPrimaryTemplate() && !findIn(function.getBody(), differs);
}

std::optional<WrapperCall> spell(const Index &index, const CallExpr &call, const FunctionDecl &function) {
  const clang::SourceManager &sources = index.context.getSourceManager();
  const auto *name = dyn_cast<clang::DeclRefExpr>(call.getCallee()->IgnoreImpCasts());
  const clang::FunctionTypeLoc type = function.getFunctionTypeLoc();
  if (!name || !type || !function.getIdentifier() ||
      llvm::any_of(call.arguments(), [](const Expr *one) { return one->isDefaultArgument(); }))
    return std::nullopt;
  std::vector<size_t> offsets;
  for (const clang::SourceLocation place :
       {function.getBeginLoc(), type.getLParenLoc(), function.getEndLoc(), name->getLocation()}) {
    if (!place.isFileID() || !sources.isWrittenInMainFile(place)) return std::nullopt;
    offsets.push_back(sources.getFileOffset(place));
  }
  const std::string_view text = index.source.text;
  const Span definition{offsets[0], offsets[2] + 1}, callee{offsets[3], offsets[3] + function.getName().size()};
  const size_t parenthesis = text.find_first_not_of(" \t", callee.end);
  if (definition.end > callee.begin || text.at(parenthesis) != '(' || text.find('#', definition.begin) < definition.end)
    return std::nullopt;
  return WrapperCall{function.getName().str(),   definition, offsets[1] + 1,
                     index.placeAfter(function), callee,     parenthesis + 1};
}

} // namespace

const clang::CUDAKernelCallExpr *asLaunch(const Stmt &statement) {
  const auto *expression = dyn_cast<Expr>(&statement);
  return expression ? dyn_cast<clang::CUDAKernelCallExpr>(expression->IgnoreImplicit()->IgnoreParens()) : nullptr;
}

std::vector<const Stmt *> stepsOf(const Stmt &statement) {
  const auto *once = isLoop(statement) ? nullptr : dyn_cast<clang::DoStmt>(&statement);
  const auto *block = dyn_cast<clang::CompoundStmt>(once ? once->getBody() : &statement);
  const auto skipsAhead = [](const Stmt &inner) { return isa<clang::BreakStmt, clang::ContinueStmt>(inner); };
  if (block && llvm::any_of(block->body(), [](const Stmt *inner) { return destructedIn(*inner); })) return {&statement};
  if (!block || !statement.getBeginLoc().isMacroID() || findIn(block, skipsAhead)) return {&statement};
  std::vector<const Stmt *> steps;
  for (const Stmt *inner : block->body()) llvm::append_range(steps, stepsOf(*inner));
  return steps;
}

std::optional<Wrapping> wrappingIn(const Index &index, const Stmt &statement) {
  const auto *call = isa<Expr>(statement) ? dyn_cast<CallExpr>(llvm::cast<Expr>(statement).IgnoreImplicit()) : nullptr;
  const FunctionDecl *function =
      call && !asLaunch(statement) && libraryCallee(*call).empty() ? definitionCalled(*call) : nullptr;
  const auto *body = function ? dyn_cast_or_null<clang::CompoundStmt>(function->getBody()) : nullptr;
  if (!body) return std::nullopt;
  std::vector<const Stmt *> steps;
  for (const Stmt *inner : body->body()) llvm::append_range(steps, stepsOf(*inner));
  const auto launches = [](const Stmt *step) { return asLaunch(*step) != nullptr; };
  if (llvm::count_if(steps, launches) != 1 || !canBeCopied(*function)) return std::nullopt;
  const std::optional<WrapperCall> text = spell(index, *call, *function);
  if (!text) return std::nullopt;
  return Wrapping{{asLaunch(**llvm::find_if(steps, launches)), call}, *text, steps};
}

const Expr &givenFor(const Index &index, const Launch &launch, const Expr *argument) {
  const auto *parameter =
      launch.call ? dyn_cast_or_null<clang::ParmVarDecl>(variableIn(*argument->IgnoreParenCasts())) : nullptr;
  const auto isPassedOn = [&](const Stmt *mention) { return index.userOf(*mention) == launch.site; };
  if (!parameter || parameter->getType()->isReferenceType() || !llvm::all_of(index.mentionsOf(*parameter), isPassedOn))
    return *argument;
  return *launch.call->getArg(parameter->getFunctionScopeIndex());
}

} // namespace warpsmith::frontend::host
