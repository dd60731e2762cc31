#include "analysis/frontend/host/fixed_constants.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend::host {
namespace {

/// Only numbers that the file spells out are the same in every build.
bool addLiterals(const Expr &value, const clang::ASTContext &context, std::vector<int64_t> &numbers) {
  if (const auto *list = dyn_cast<clang::InitListExpr>(&value))
    return !list->hasArrayFiller() &&
           llvm::all_of(list->inits(), [&](const Expr *item) { return addLiterals(*item, context, numbers); });
  const auto isOther = [&](const Stmt &part) {
    return !isa<clang::IntegerLiteral, clang::UnaryOperator, clang::ImplicitCastExpr>(part) ||
           !context.getSourceManager().isWrittenInMainFile(part.getBeginLoc());
  };
  const std::optional<llvm::APSInt> number =
      findIn(&value, isOther) ? std::nullopt : value.getIntegerConstantExpr(context);
  if (number) numbers.push_back(number->extOrTrunc(64).getSExtValue());
  return number.has_value();
}

} // namespace

std::map<std::string, std::vector<int64_t>> findFixedConstants(const Index &index, const UserCode &code) {
  std::map<std::string, std::vector<int64_t>> tables;
  for (const VarDecl *variable : code.globals) {
    if (!index.isWholeProgram() || !variable->hasAttr<clang::CUDAConstantAttr>() || !variable->hasInit() ||
        !variable->getDeclContext()->isTranslationUnit() || index.isInSkippedCode(variable->getNameAsString()) ||
        !index.context.getBaseElementType(variable->getType())->isIntegerType())
      continue;
    const auto isOnDevice = [&](const clang::DeclRefExpr *mention) {
      const FunctionDecl *function = index.functionOf(*mention);
      return function && function->hasAttr<clang::CUDADeviceAttr>() && !function->hasAttr<clang::CUDAHostAttr>();
    };
    if (std::vector<int64_t> numbers; llvm::all_of(index.mentionsOf(*variable), isOnDevice) &&
                                      addLiterals(*variable->getInit(), index.context, numbers))
      tables["::" + variable->getNameAsString()] = std::move(numbers);
  }
  return tables;
}

} // namespace warpsmith::frontend::host
