#include "analysis/frontend/host/pointers.h"

#include "analysis/frontend/location.h"

#include <clang/AST/ASTContext.h>

namespace warpsmith::frontend::host {
namespace {

std::optional<Cell> cellOf(const Expr &place) {
  const Expr *bare = place.IgnoreParenImpCasts();
  if (const VarDecl *variable = variableIn(*bare))
    return variable->getType()->isReferenceType() ? std::nullopt : std::optional(Cell{variable});
  const auto *member = dyn_cast<clang::MemberExpr>(bare);
  const auto *field = member && !member->isArrow() ? dyn_cast<clang::FieldDecl>(member->getMemberDecl()) : nullptr;
  if (!field || field->getParent()->isUnion() || field->getType()->isReferenceType()) return std::nullopt;
  std::optional<Cell> cell = cellOf(*member->getBase());
  if (cell) cell->members.push_back(field);
  return cell;
}

/// What one mention of a cell does with it.
struct Mention {
  enum class Kind : uint8_t { Read, Assigned, Allocated, Swapped, Other };

  Kind kind;
  /// The value that is read or assigned, the call that allocates, the other side of the swap, or the mention.
  const Expr *expression;
};

bool isUnevaluated(const Index &index, const Stmt &statement) {
  const Stmt *parent = index.parentOf(statement);
  return parent && (isa<clang::UnaryExprOrTypeTraitExpr>(parent) || isUnevaluated(index, *parent));
}

Mention classify(const Index &index, const Expr &place) {
  const Stmt *parent = index.parentOf(place);
  if (const auto *parenthesis = dyn_cast_or_null<clang::ParenExpr>(parent)) return classify(index, *parenthesis);
  if (const auto *cast = dyn_cast_or_null<clang::CastExpr>(parent);
      cast && cast->getCastKind() == clang::CK_LValueToRValue)
    return {Mention::Kind::Read, cast};
  if (const auto *choice = dyn_cast_or_null<clang::ConditionalOperator>(parent))
    if (const Mention outer = classify(index, *choice); outer.kind == Mention::Kind::Read) return outer;
  // The value of an assignment is the cell again, which `a = b = c` reads.
  const auto *assignment = dyn_cast_or_null<clang::BinaryOperator>(parent);
  if (assignment && assignment->getOpcode() == clang::BO_Assign && assignment->getLHS() == &place &&
      !llvm::isa_and_nonnull<Expr>(index.parentOf(*assignment)))
    return {Mention::Kind::Assigned, assignment->getRHS()};
  if (const auto *address = dyn_cast_or_null<clang::UnaryOperator>(parent);
      address && address->getOpcode() == clang::UO_AddrOf) {
    const auto *call = dyn_cast_or_null<CallExpr>(index.userOf(*address));
    if (call && llvm::is_contained({"cudaMalloc", "cudaMallocPitch"}, libraryCallee(*call)) &&
        call->getArg(0)->IgnoreParenCasts() == address)
      return {Mention::Kind::Allocated, call};
  }
  if (const auto *call = dyn_cast_or_null<CallExpr>(parent);
      call && libraryCallee(*call) == "swap" && call->getNumArgs() == 2)
    return {Mention::Kind::Swapped, call->getArg(call->getArg(0) == &place ? 1 : 0)};
  return {Mention::Kind::Other, &place};
}

std::vector<Mention> mentionsOf(const Index &index, const Cell &cell) {
  std::vector<Mention> mentions;
  for (const Expr *place : index.mentionsOf(*cell.variable)) {
    if (isUnevaluated(index, *place)) continue;
    size_t depth = 0;
    bool isSibling = false;
    for (; depth < cell.members.size() && !isSibling; ++depth) {
      const auto *member = dyn_cast_or_null<clang::MemberExpr>(index.parentOf(*place));
      if (!member || !isa<clang::FieldDecl>(member->getMemberDecl())) break;
      isSibling = member->getMemberDecl() != cell.members[depth];
      place = member;
    }
    if (!isSibling)
      mentions.push_back(depth == cell.members.size() ? classify(index, *place) : Mention{Mention::Kind::Other, place});
  }
  return mentions;
}

/// Whether code that is not in sight can reach it: another file, or its struct's destructor.
bool isExposed(const Cell &cell) {
  return (cell.variable->isFileVarDecl() && cell.variable->isExternallyVisible()) ||
         cell.variable->getType().isDestructedType();
}

bool holdsNothing(const Expr &initializer, const clang::ASTContext &context) {
  const Expr *bare = initializer.IgnoreParenCasts();
  if (const auto *list = dyn_cast<clang::InitListExpr>(bare))
    return llvm::all_of(list->inits(), [&](const Expr *part) {
      return !holdsPointer(part->getType()) || holdsNothing(*part, context);
    });
  if (const auto *made = dyn_cast<clang::CXXConstructExpr>(bare))
    return made->getNumArgs() == 0 && made->getConstructor()->isTrivial();
  return isa<clang::ImplicitValueInitExpr, clang::GNUNullExpr, clang::CXXNullPtrLiteralExpr>(bare) ||
         (isa<clang::IntegerLiteral>(bare) && llvm::cast<clang::IntegerLiteral>(bare)->getValue() == 0);
}

const VarDecl *vectorIn(const Expr &expression) {
  const VarDecl *variable = variableIn(expression);
  const clang::CXXRecordDecl *record = variable ? variable->getType()->getAsCXXRecordDecl() : nullptr;
  return record && record->isInStdNamespace() && record->getName() == "vector" ? variable : nullptr;
}

class OriginFinder {
public:
  explicit OriginFinder(const Index &index) : index_(index) {}

  Origins origins;

  void ofValue(const Expr &value, const Cell &holder) {
    const Expr *bare = value.IgnoreImplicit()->IgnoreParenCasts();
    if (holdsNothing(*bare, index_.context)) return;
    if (const std::optional<Cell> cell = cellOf(*bare); cell && bare->getType()->isPointerType()) return ofCell(*cell);
    if (const auto *choice = dyn_cast<clang::ConditionalOperator>(bare)) {
      ofValue(*choice->getTrueExpr(), holder);
      return ofValue(*choice->getFalseExpr(), holder);
    }
    if (const auto *sum = dyn_cast<clang::BinaryOperator>(bare);
        sum && sum->isAdditiveOp() && sum->getType()->isPointerType())
      return ofValue(sum->getLHS()->getType()->isPointerType() ? *sum->getLHS() : *sum->getRHS(), holder);
    if (const auto *address = dyn_cast<clang::UnaryOperator>(bare);
        address && address->getOpcode() == clang::UO_AddrOf) {
      const Expr *element = address->getSubExpr()->IgnoreParens();
      if (const auto *subscript = dyn_cast<clang::ArraySubscriptExpr>(element))
        return ofValue(*subscript->getBase(), holder);
      const auto *call = dyn_cast<clang::CXXOperatorCallExpr>(element);
      if (const VarDecl *vector = call ? vectorIn(*call->getArg(0)) : nullptr)
        return add({Origin::Kind::Vector, nullptr, {vector}});
    }
    if (const auto *call = dyn_cast<clang::CXXMemberCallExpr>(bare); call && libraryCallee(*call) == "data")
      if (const VarDecl *vector = vectorIn(*call->getImplicitObjectArgument()))
        return add({Origin::Kind::Vector, nullptr, {vector}});
    const auto *call = dyn_cast<CallExpr>(bare);
    if (isa<clang::CXXNewExpr>(bare) || (call && llvm::is_contained({"malloc", "calloc"}, libraryCallee(*call))))
      return add({Origin::Kind::Heap, bare, holder});
    lose("it is not known where this pointer leads", index_.locate(*bare));
  }

private:
  void add(const Origin &origin) {
    if (!llvm::is_contained(origins.known, origin)) origins.known.push_back(origin);
  }

  void lose(const std::string &why, const Location &where) {
    if (!origins.unknown) origins.unknown = Reason{why, where};
  }

  void ofParameter(const clang::ParmVarDecl &parameter, const Cell &cell) {
    const auto *function = llvm::cast<FunctionDecl>(parameter.getDeclContext());
    if (!index_.callersOf(*function) || !cell.members.empty())
      lose("'" + function->getNameAsString() + "' may be called from elsewhere, with any '" + cell.name() + "'",
           placeOf(cell));
    for (const CallExpr *call : index_.calls)
      if (definitionCalled(*call) == function && cell.members.empty() && !isa<clang::CXXOperatorCallExpr>(call))
        ofValue(*call->getArg(parameter.getFunctionScopeIndex()), cell);
  }

  Location placeOf(const Cell &cell) const {
    return locationOf(cell.variable->getLocation(), index_.context.getSourceManager());
  }

  void ofCell(const Cell &cell) {
    if (!seen_.insert(cell).second) return;
    if (isExposed(cell) || index_.mayChange(*cell.variable))
      lose("other code can reach '" + cell.name() + "'", placeOf(cell));
    if (const auto *parameter = dyn_cast<clang::ParmVarDecl>(cell.variable))
      ofParameter(*parameter, cell);
    else if (const Expr *initializer = cell.variable->getAnyInitializer())
      ofValue(*initializer, cell);
    for (const auto &[kind, expression] : mentionsOf(index_, cell)) {
      if (kind == Mention::Kind::Allocated) add({Origin::Kind::Device, expression, cell});
      if (kind == Mention::Kind::Assigned || kind == Mention::Kind::Swapped) ofValue(*expression, cell);
      if (kind == Mention::Kind::Other) lose("'" + cell.name() + "' may be changed here", index_.locate(*expression));
    }
  }

  const Index &index_;
  std::set<Cell> seen_;
};

class UseFinder {
public:
  UseFinder(const Index &index, const Origin &origin, const std::set<const Expr *> &unfollowed)
      : index_(index), isDevice_(origin.kind == Origin::Kind::Device), unfollowed_(unfollowed) {}

  std::vector<Use> uses;

  void intoCell(const std::optional<Cell> &cell, const Expr &value) {
    if (!cell || isExposed(*cell) || (isDevice_ && index_.mayChange(*cell->variable)) ||
        !(cell->members.empty() ? cell->variable->getType() : cell->members.back()->getType())->isPointerType())
      return escape(value);
    if (!seen_.insert(*cell).second) return;
    if (index_.isInSkippedCode(cell->variable->getNameAsString())) escape(value);
    for (const auto &[kind, expression] : mentionsOf(index_, *cell)) {
      if (kind == Mention::Kind::Read) ofValue(*expression);
      if (kind == Mention::Kind::Swapped) intoCell(cellOf(*expression), *expression);
      if (kind == Mention::Kind::Other) escape(*expression);
    }
  }

  void ofValue(const Expr &value) {
    if (const VarDecl *variable = index_.initializedBy(value)) return intoCell(Cell{variable}, value);
    const Stmt *parent = index_.parentOf(value);
    if (!parent) return escape(value);
    if (isDiscardedBy(*parent)) return;
    if (isa<clang::ParenExpr, clang::CastExpr, clang::ConditionalOperator, clang::ExprWithCleanups>(parent))
      return llvm::cast<Expr>(parent)->getType()->isPointerType() ? ofValue(*llvm::cast<Expr>(parent)) : escape(value);
    if (const auto *binary = dyn_cast<clang::BinaryOperator>(parent)) return inBinary(*binary, value);
    if (const auto *call = dyn_cast<CallExpr>(parent)) return inCall(*call, value);
    if (isa<clang::CXXDeleteExpr>(parent)) return uses.push_back({Use::Kind::Argument, parent, &value});
    const auto *unary = dyn_cast<clang::UnaryOperator>(parent);
    if (isa<clang::ArraySubscriptExpr, clang::MemberExpr>(parent) || (unary && unary->getOpcode() == clang::UO_Deref))
      return ofElement(*llvm::cast<Expr>(parent));
    escape(value);
  }

private:
  void escape(const Expr &value) { uses.push_back({Use::Kind::Escape, &value, &value}); }

  bool isDiscardedBy(const Stmt &parent) const {
    if (const auto *cast = dyn_cast<clang::CastExpr>(&parent))
      return cast->getType()->isBooleanType() || cast->getType()->isVoidType();
    return isLoop(parent) || isa<clang::IfStmt>(parent) ||
           (isa<clang::CompoundStmt>(parent) && !llvm::isa_and_nonnull<clang::StmtExpr>(index_.parentOf(parent)));
  }

  void ofElement(const Expr &element) {
    const auto *parent = dyn_cast_or_null<Expr>(index_.parentOf(element));
    if (llvm::isa_and_nonnull<clang::ParenExpr, clang::MemberExpr>(parent)) return ofElement(*parent);
    const auto *unary = dyn_cast_or_null<clang::UnaryOperator>(parent);
    const auto *cast = dyn_cast_or_null<clang::CastExpr>(parent);
    if ((unary && unary->getOpcode() == clang::UO_AddrOf) ||
        (cast && cast->getCastKind() == clang::CK_ArrayToPointerDecay))
      return ofValue(*parent);
    uses.push_back({Use::Kind::Element, &element, &element});
  }

  void inBinary(const clang::BinaryOperator &binary, const Expr &value) {
    if (binary.isComparisonOp()) return;
    if (binary.getOpcode() == clang::BO_Assign) return intoCell(cellOf(*binary.getLHS()), value);
    if (binary.isAdditiveOp() && binary.getType()->isPointerType()) return ofValue(binary);
    escape(value);
  }

  void inCall(const CallExpr &call, const Expr &value) {
    if (isa<clang::CUDAKernelCallExpr>(call) || unfollowed_.contains(&value) || !libraryCallee(call).empty()) {
      uses.push_back({Use::Kind::Argument, &call, &value});
      // Such as memcpy, which returns its target.
      if (call.getType()->isPointerType()) ofValue(call);
      return;
    }
    const FunctionDecl *callee = isa<clang::CXXOperatorCallExpr>(call) ? nullptr : definitionCalled(call);
    const auto position = static_cast<unsigned>(llvm::find(call.arguments(), &value) - call.arg_begin());
    if (!callee || position >= callee->getNumParams() || !llvm::is_contained(index_.functions, callee))
      return escape(value);
    intoCell(Cell{callee->getParamDecl(position)}, value);
  }

  const Index &index_;
  bool isDevice_;
  const std::set<const Expr *> &unfollowed_;
  std::set<Cell> seen_;
};

} // namespace

std::string Cell::name() const {
  std::string text = variable ? variable->getNameAsString() : "";
  for (const clang::FieldDecl *member : members) text += "." + member->getNameAsString();
  return text;
}

Origins originsOf(const Index &index, const Expr &pointer) {
  OriginFinder finder(index);
  finder.ofValue(pointer, {});
  return std::move(finder.origins);
}

bool staysOnDevice(const Index &index, const Expr &value) {
  const Origins origins = holdsPointer(value.getType()) ? originsOf(index, value) : Origins();
  return !origins.unknown &&
         llvm::all_of(origins.known, [](const Origin &origin) { return origin.kind == Origin::Kind::Device; });
}

std::vector<Use> usesOf(const Index &index, const Origin &origin, const std::set<const Expr *> &unfollowed) {
  UseFinder finder(index, origin, unfollowed);
  if (origin.kind == Origin::Kind::Device)
    finder.intoCell(origin.cell, *origin.allocation);
  else
    finder.ofValue(*origin.allocation);
  return std::move(finder.uses);
}

} // namespace warpsmith::frontend::host
