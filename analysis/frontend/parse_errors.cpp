#include "analysis/frontend/parse_errors.h"

#include "analysis/frontend/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/Diagnostic.h>
#include <clang/Basic/SourceManager.h>
#include <set>

namespace warpsmith::frontend {
namespace {

/// The text of the declaration around a place, as far as punctuation tells.
llvm::StringRef declarationAround(clang::SourceLocation place, const clang::SourceManager &sources) {
  const auto [file, offset] = sources.getDecomposedLoc(place);
  const llvm::StringRef text = sources.getBufferData(file);
  return text.slice(text.find_last_of(";{}", offset) + 1, text.find_first_of(";{}", offset));
}

class ErrorSearch : public clang::ConstDynamicRecursiveASTVisitor {
public:
  explicit ErrorSearch(const ParseErrors &errors) : errors_(errors) { ShouldVisitImplicitCode = true; }

  std::optional<Reason> found;

  bool VisitDeclRefExpr(const clang::DeclRefExpr *mention) override { return reach(mention->getDecl()); }
  bool VisitMemberExpr(const clang::MemberExpr *member) override { return reach(member->getMemberDecl()); }
  bool VisitCXXConstructExpr(const clang::CXXConstructExpr *made) override { return reach(made->getConstructor()); }
  bool VisitTagType(const clang::TagType *type) override { return reach(type->getDecl()->getDefinitionOrSelf()); }
  bool VisitTypedefType(const clang::TypedefType *type) override { return reach(type->getDecl()); }
  bool VisitExpr(const clang::Expr *value) override {
    const clang::TagDecl *tag =
        value->getType().isNull() ? nullptr : value->getType()->getPointeeOrArrayElementType()->getAsTagDecl();
    return !tag || reach(tag);
  }

  bool reach(const clang::NamedDecl *declaration) {
    if (!seen_.insert(declaration->getCanonicalDecl()).second) return true;
    const auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    const bool isLocal = declaration->getParentFunctionOrMethod() != nullptr;
    const Reason *error = function ? errors_.in(*function) : nullptr;
    if (!error && !isLocal && !declaration->getDeclName().isEmpty())
      error = errors_.about(function && function->isOverloadedOperator() ? "operator" : declaration->getNameAsString());
    if (error)
      found = *error;
    else if (declaration->isInvalidDecl())
      found = Reason{"`" + declaration->getNameAsString() + "` has no valid declaration"};
    if (found) return false;
    if (function) return !function->getDefinition() || TraverseDecl(function->getDefinition());
    if (const auto *record = llvm::dyn_cast<clang::RecordDecl>(declaration))
      return llvm::all_of(record->fields(),
                          [&](const clang::FieldDecl *field) { return TraverseType(field->getType()); });
    return isLocal || TraverseDecl(declaration);
  }

private:
  const ParseErrors &errors_;
  std::set<const clang::Decl *> seen_;
};

} // namespace

void ParseErrors::add(const Reason &error, const clang::Diagnostic &diagnostic, const clang::FunctionDecl *function) {

  const clang::SourceManager &sources = diagnostic.getSourceManager();
  const clang::SourceLocation place = diagnostic.getLocation();
  const bool isUsers = !sources.isInSystemHeader(function ? function->getLocation() : place);
  if (isUsers && !firstOfUsers_) firstOfUsers_ = error;
  if (function) {
    inFunctions_.emplace(function->getCanonicalDecl(), error);
    mayHideHostCode_ |=
        isUsers && (function->hasAttr<clang::CUDAHostAttr>() ||
                    (!function->hasAttr<clang::CUDADeviceAttr>() && !function->hasAttr<clang::CUDAGlobalAttr>()));
    return;
  }
  mayHideHostCode_ |= isUsers;
  for (const clang::SourceLocation written : {sources.getExpansionLoc(place), sources.getSpellingLoc(place)})
    for (const std::string &name : identifiersIn(declarationAround(written, sources))) byName_.emplace(name, error);
}

const Reason *ParseErrors::in(const clang::FunctionDecl &function) const {
  for (const clang::FunctionDecl *written :
       {&function, static_cast<const clang::FunctionDecl *>(function.getTemplateInstantiationPattern())})
    if (written && inFunctions_.contains(written->getCanonicalDecl()))
      return &inFunctions_.at(written->getCanonicalDecl());
  return nullptr;
}

const Reason *ParseErrors::about(const std::string &name) const {
  return byName_.contains(name) ? &byName_.at(name) : nullptr;
}

std::optional<Reason> ParseErrors::affecting(const clang::FunctionDecl &function) const {
  ErrorSearch search(*this);
  if (!inFunctions_.empty() || !byName_.empty()) search.reach(&function);
  return search.found;
}

} // namespace warpsmith::frontend
