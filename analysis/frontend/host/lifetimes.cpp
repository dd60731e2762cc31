#include "analysis/frontend/host/lifetimes.h"

#include <clang/AST/ASTContext.h>

namespace warpsmith::frontend::host {
namespace {

constexpr int kDeepestValue = 16;

/// Tells which values are the same on each run of a launch while one allocation lives.
class Invariance {
public:
  explicit Invariance(const Index &index) : index_(index) {}

  /// Follows the calls from the allocation's function to the launch. False if there is more than one way.
  bool connect(const Origin &buffer, const Launch &launch) {
    const FunctionDecl *owner = index_.functionOf(*buffer.allocation);
    if (!buffer.cell.variable->hasLocalStorage()) return false;
    if (launch.call) calls_[index_.functionOf(*launch.site)] = launch.call;
    for (const Stmt *place = &launch.outermost(); place;) {
      const FunctionDecl *function = index_.functionOf(*place);
      if (!function || findIn(function->getBody(), [](const Stmt &one) { return isa<clang::LabelStmt>(one); }))
        return false;
      for (const Stmt *loop : index_.loopsAround(*place))
        if (function != owner || !allocatesOnEachTrip(*loop, buffer)) repeated_.push_back(loop);
      if (function == owner) break;
      const auto callers = index_.callersOf(*function);
      if (!callers || callers->size() != 1 || !calls_.emplace(function, callers->front()).second) return false;
      place = callers->front();
    }
    return true;
  }

  /// The part of the value that may differ from run to run, or null.
  const Stmt *varyingPartOf(const Expr &value, int depth = 0) const {
    if (repeated_.empty()) return nullptr;
    return findIn(&value, [&](const Stmt &part) {
      if (const auto *mention = dyn_cast<clang::DeclRefExpr>(&part))
        return isa<VarDecl>(mention->getDecl()) && varies(*llvm::cast<VarDecl>(mention->getDecl()), depth);
      return readsState(part, depth);
    });
  }

private:
  bool allocatesOnEachTrip(const Stmt &loop, const Origin &buffer) const {
    const Stmt *declaration = index_.declarationOf(*buffer.cell.variable);
    // A variable of the loop's own head lives through all trips.
    return declaration && index_.contains(loop, *declaration) && index_.parentOf(*declaration) != &loop;
  }

  bool isRepeated(const Stmt &statement) const {
    return calls_.contains(index_.functionOf(statement)) ||
           llvm::any_of(repeated_, [&](const Stmt *loop) { return index_.contains(*loop, statement); });
  }

  /// Whether it reads anything but variables, or calls a function that depends on more than its arguments.
  static bool readsState(const Stmt &part, int depth) {
    const auto *unary = dyn_cast<clang::UnaryOperator>(&part);
    const auto *member = dyn_cast<clang::MemberExpr>(&part);
    if (isa<clang::ArraySubscriptExpr, clang::CXXDefaultArgExpr>(part))
      return !isa<clang::CXXDefaultArgExpr>(part) ||
             !isa<clang::IntegerLiteral>(llvm::cast<clang::CXXDefaultArgExpr>(part).getExpr()->IgnoreParenImpCasts());
    if ((unary && unary->getOpcode() == clang::UO_Deref) || (member && member->isArrow())) return true;
    const auto *call = dyn_cast<CallExpr>(&part);
    const auto *construction = dyn_cast<clang::CXXConstructExpr>(&part);
    if (!call && !construction) return false;
    if (call && llvm::is_contained({"min", "max", "ceil", "ceilf"}, libraryCallee(*call))) return false;
    if (construction && construction->getConstructor()->isTrivial()) return false;
    const FunctionDecl *callee = call ? definitionCalled(*call) : construction->getConstructor()->getDefinition();
    if (!callee || depth > kDeepestValue || (construction && !callee->isConstexpr())) return true;
    return findIn(callee->getBody(), [&](const Stmt &inner) {
      const VarDecl *variable = isa<clang::DeclRefExpr>(inner) ? variableIn(llvm::cast<Expr>(inner)) : nullptr;
      return variable ? !variable->hasLocalStorage() && !variable->getType().isConstQualified()
                      : readsState(inner, depth + 1);
    });
  }

  bool isOnlyRead(const Stmt &mention) const {
    const Stmt *parent = index_.parentOf(mention);
    if (const auto *cast = dyn_cast_or_null<clang::CastExpr>(parent))
      return cast->getCastKind() == clang::CK_LValueToRValue || cast->getType().isConstQualified();
    return parent && isa<clang::ParenExpr, clang::MemberExpr>(parent) && isOnlyRead(*parent);
  }

  bool varies(const VarDecl &variable, int depth) const {
    const bool isConstant = variable.getType().isConstQualified();
    if (!variable.hasLocalStorage()) return !isConstant;
    if (depth > kDeepestValue || (!isConstant && index_.isAliased(variable))) return true;
    if (llvm::any_of(index_.mentionsOf(variable),
                     [&](const Stmt *mention) { return !isOnlyRead(*mention) && isRepeated(*mention); }))
      return true;
    if (const auto *parameter = dyn_cast<clang::ParmVarDecl>(&variable)) {
      const auto call = calls_.find(llvm::cast<FunctionDecl>(parameter->getDeclContext()));
      return call != calls_.end() &&
             varyingPartOf(*call->second->getArg(parameter->getFunctionScopeIndex()), depth + 1);
    }
    const Stmt *declaration = index_.declarationOf(variable);
    return !declaration ||
           (isRepeated(*declaration) && (!variable.hasInit() || varyingPartOf(*variable.getInit(), depth + 1)));
  }

  const Index &index_;
  /// The loops that run the launch more than once on one allocation, and the one call of each helper on the way.
  std::vector<const Stmt *> repeated_;
  std::map<const FunctionDecl *, const CallExpr *> calls_;
};

std::optional<Reason> findOtherUse(const Index &index, const Origin &buffer, const std::vector<Launch> &launches) {
  const std::string name = "'" + buffer.cell.name() + "'";
  std::set<const Expr *> given;
  for (const Launch &launch : launches)
    for (const Expr *argument : launch.site->arguments())
      // The site of a wrapper serves its other calls too.
      if (const Expr &outer = givenFor(index, launch, argument); !launch.call || &outer != argument)
        given.insert(&outer);
  for (const Use &use : usesOf(index, buffer, given)) {
    const Location where = index.locate(*use.user);
    const auto *call = use.kind == Use::Kind::Argument ? dyn_cast<CallExpr>(use.user) : nullptr;
    if (!call) return Reason{name + " goes where it cannot be followed", where};
    if (given.contains(use.pointer)) {
      if (!originsOf(index, *use.pointer).onlyDevice())
        return Reason{"this pointer may or may not lead to " + name, where};
      continue;
    }
    if (isa<clang::CUDAKernelCallExpr>(call)) return Reason{"another launch is given " + name, where};
    const llvm::StringRef callee = libraryCallee(*call);
    const bool fills = llvm::is_contained({"cudaMemset", "cudaMemsetAsync", "cudaMemcpy", "cudaMemcpyAsync"}, callee) &&
                       call->getArg(0) == use.pointer;
    if (!fills && callee != "cudaFree") return Reason{callee.str() + " may read " + name, where};
  }
  return std::nullopt;
}

} // namespace

std::optional<Reason> findObserver(const Index &index, const Origin &buffer, const std::vector<Launch> &launches) {
  if (std::optional<Reason> use = findOtherUse(index, buffer, launches)) return use;
  const std::string risk = ", so a later run may read what this one left in '" + buffer.cell.name() + "'";
  for (const Launch &launch : launches) {
    Invariance invariance(index);
    if (!invariance.connect(buffer, launch))
      return Reason{"this launch can be reached in several ways" + risk, index.locate(launch.outermost())};
    std::vector<const Expr *> values(launch.site->getConfig()->arg_begin(), launch.site->getConfig()->arg_begin() + 3);
    for (const Expr *argument : launch.site->arguments()) {
      const clang::QualType type = argument->getType();
      if (type->isPointerType() ? llvm::is_contained(originsOf(index, givenFor(index, launch, argument)).known, buffer)
                                : !type->isRealFloatingType())
        values.push_back(argument);
    }
    for (const Expr *value : values)
      if (const Stmt *part = invariance.varyingPartOf(*value))
        return Reason{"this value may change" + risk, index.locate(*part)};
  }
  return std::nullopt;
}

} // namespace warpsmith::frontend::host
