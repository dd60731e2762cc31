// Whether generated code, which is no class's friend, may name a declaration.
#pragma once

#include <clang/AST/DeclTemplate.h>

namespace warpsmith::frontend {

/// An instance of a member template has no access of its own, so its template's counts.
inline bool isPublicInItsScope(const clang::Decl &declaration) {
  const auto *instance = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration);
  const clang::AccessSpecifier access =
      instance ? instance->getSpecializedTemplate()->getAccess() : declaration.getAccess();
  return access != clang::AS_private && access != clang::AS_protected;
}

} // namespace warpsmith::frontend
