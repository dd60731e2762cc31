#include "analysis/frontend/host/reach.h"

namespace warpsmith::frontend::host {
namespace {

Reach reachOfVariable(const Index &index, const VarDecl &variable, const Bindings &bindings) {
  const clang::QualType type = variable.getType();
  const clang::CXXRecordDecl *record = type.getNonReferenceType()->getAsCXXRecordDecl();
  // Neither a kernel nor a copy can write the members of a container.
  const bool isContainer = record && record->isInStdNamespace() && !record->isTriviallyCopyable();
  if (type->isReferenceType()) {
    const auto bound = bindings.places.find(&variable);
    return bound != bindings.places.end() ? bound->second : isContainer ? Reach::Exposed : Reach::Anyone;
  }
  const auto *device = variable.getAttr<clang::CUDADeviceAttr>();
  if (device && !device->isImplicit()) return Reach::Anyone;
  if (type.isConstant(index.context) || isContainer || index.log.isInPlatform(variable.getLocation()))
    return Reach::Private;
  const bool isExposed = index.isAliased(variable, Index::Captures::AreFollowed);
  if (variable.hasLocalStorage()) return isExposed ? Reach::Exposed : Reach::Private;
  return isExposed || (variable.isExternallyVisible() && !index.isWholeProgram()) ? Reach::Anyone : Reach::Private;
}

} // namespace

Reach reachOf(const Index &index, const Expr &place, const Bindings &bindings) {
  const Expr *bare = place.IgnoreParens();
  const auto of = [&](const Expr *inner) { return reachOf(index, *inner, bindings); };
  if (isa<clang::MaterializeTemporaryExpr, clang::StringLiteral, clang::PredefinedExpr>(bare)) return Reach::Private;
  if (isa<clang::CXXThisExpr>(bare)) return bindings.object;
  if (const auto *defaulted = dyn_cast<clang::CXXDefaultArgExpr>(bare)) return of(defaulted->getExpr());
  if (const auto *cast = dyn_cast<clang::CastExpr>(bare)) {
    const bool keepsPlace = llvm::is_contained(
        {clang::CK_NoOp, clang::CK_DerivedToBase, clang::CK_UncheckedDerivedToBase, clang::CK_ArrayToPointerDecay},
        cast->getCastKind());
    return keepsPlace ? of(cast->getSubExpr()) : Reach::Anyone;
  }
  if (const auto *mention = dyn_cast<clang::DeclRefExpr>(bare))
    return isa<VarDecl>(mention->getDecl()) ? reachOfVariable(index, *variableIn(*mention), bindings) : Reach::Anyone;
  if (const auto *member = dyn_cast<clang::MemberExpr>(bare)) {
    if (const auto *shared = dyn_cast<VarDecl>(member->getMemberDecl()))
      return reachOfVariable(index, *shared, bindings);
    return member->getMemberDecl()->getType()->isReferenceType() ? Reach::Anyone : of(member->getBase());
  }
  if (const auto *element = dyn_cast<clang::ArraySubscriptExpr>(bare)) return of(element->getBase());
  if (const auto *choice = dyn_cast<clang::ConditionalOperator>(bare); choice && choice->isGLValue())
    return std::max(of(choice->getTrueExpr()), of(choice->getFalseExpr()));
  if (const auto *unary = dyn_cast<clang::UnaryOperator>(bare))
    return unary->isPrefix() || unary->getOpcode() == clang::UO_Deref ? of(unary->getSubExpr()) : Reach::Anyone;
  if (const auto *binary = dyn_cast<clang::BinaryOperator>(bare))
    return binary->isAssignmentOp() ? of(binary->getLHS()) : Reach::Anyone;
  const auto *call = dyn_cast<CallExpr>(bare);
  if (!call || !call->isGLValue() || !call->getDirectCallee() || !call->getDirectCallee()->isInStdNamespace() ||
      !llvm::is_contained({"move", "forward", "min", "max"}, libraryCallee(*call)))
    return Reach::Anyone;
  Reach widest = Reach::Private;
  for (const Expr *argument : call->arguments()) widest = std::max(widest, of(argument));
  return widest;
}

Reach reachOfText(const Index &index, const Expr &text, const Bindings &bindings) {
  const Expr *bare = text.IgnoreParenImpCasts();
  const auto of = [&](const Expr *inner) { return reachOfText(index, *inner, bindings); };
  if (const auto *defaulted = dyn_cast<clang::CXXDefaultArgExpr>(bare)) return of(defaulted->getExpr());
  if (const auto *choice = dyn_cast<clang::ConditionalOperator>(bare))
    return std::max(of(choice->getTrueExpr()), of(choice->getFalseExpr()));
  if (const auto *call = dyn_cast<CallExpr>(bare))
    return libraryCallee(*call).starts_with("cudaGetError") ? Reach::Private : Reach::Anyone;
  if (bare->getType()->isArrayType()) return reachOf(index, *bare, bindings);
  const auto bound = bindings.places.find(variableIn(*bare));
  return bound != bindings.places.end() && !bound->first->getType()->isReferenceType() ? bound->second : Reach::Anyone;
}

} // namespace warpsmith::frontend::host
