#include "analysis/frontend/lift/lifter.h"

#include "analysis/structure/arithmetic.h"
#include "support/text.h"

#include <llvm/Support/SaveAndRestore.h>

namespace warpsmith::frontend::lift {

using namespace clang;
using structure::convert;

namespace {

/// Keeps the recursion of the lifter, and of whatever walks its result, within the stack.
constexpr int kDeepestNesting = 600;

Value pointerTo(const Place &place) { return {{.pointer = place}}; }

} // namespace

const Expr *Lifter::unwrap(const Expr *expr) {
  if (!expr) emitter_.decline("uses an initialiser that is not modelled");
  if (const auto *parens = dyn_cast<ParenExpr>(expr)) return unwrap(parens->getSubExpr());
  if (const auto *full = dyn_cast<ExprWithCleanups>(expr)) return unwrap(full->getSubExpr());
  if (const auto *bound = dyn_cast<CXXBindTemporaryExpr>(expr); bound && !runsCodeAtItsEnd(bound->getType()))
    return unwrap(bound->getSubExpr());
  if (const auto *named = dyn_cast<PredefinedExpr>(expr)) return unwrap(named->getFunctionName());
  if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(expr)) return unwrap(argument->getExpr());
  if (const auto *member = dyn_cast<CXXDefaultInitExpr>(expr)) return unwrap(member->getExpr());
  if (const auto *argument = dyn_cast<SubstNonTypeTemplateParmExpr>(expr)) return unwrap(argument->getReplacement());
  if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expr)) return unwrap(rewritten->getSemanticForm());
  if (const auto *list = dyn_cast<InitListExpr>(expr); list && list->isTransparent()) return unwrap(list->getInit(0));
  // threadIdx.x is a property, which stands for a call of a static function.
  if (const auto *property = dyn_cast<PseudoObjectExpr>(expr); property && property->getResultExpr())
    return unwrap(property->getResultExpr());
  if (const auto *op = dyn_cast<BinaryOperator>(expr); op && op->isCommaOp()) {
    discard(op->getLHS());
    return unwrap(op->getRHS());
  }
  return expr;
}

ir::Expr Lifter::scalar(const Expr *expr) {
  const Value leaves = value(expr);
  if (leaves.size() != 1 || !leaves[0].scalar) emitter_.decline("uses a value that is not modelled");
  return leaves[0].scalar;
}

Value Lifter::initializer(const Expr *expr, QualType type) {
  return type->isReferenceType() ? pointerTo(place(expr)) : value(expr);
}

void Lifter::discard(const Expr *expr) {
  expr = unwrap(expr);
  if (update(*expr, false)) return;
  if (expr->isGLValue())
    place(expr);
  else
    value(expr);
}

Value Lifter::value(const Expr *expr) {
  const llvm::SaveAndRestore nesting(nesting_, nesting_ + 1);
  if (nesting_ > kDeepestNesting) emitter_.decline("nests expressions too deeply");
  expr = unwrap(expr);
  const llvm::SaveAndRestore location(emitter_.location, locate(expr->getBeginLoc()));
  if (const std::optional<Update> done = update(*expr, true)) {
    const auto *op = dyn_cast<UnaryOperator>(expr);
    return op && op->isPostfix() ? done->before : done->after;
  }
  if (const auto *op = dyn_cast<ConditionalOperator>(expr)) return conditionalValue(*op);
  if (const auto *text = dyn_cast<StringLiteral>(expr)) return stringValue(*text, expr->getType());
  if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(expr)) return value(temporary->getSubExpr());
  if (const auto *cast = dyn_cast<CastExpr>(expr); cast && cast->getCastKind() == CK_NoOp) return conversion(*cast);
  if (const auto *called = dyn_cast<CallExpr>(expr))
    if (std::optional<Value> extreme = standardExtreme(*called)) return *extreme;
  return expr->isGLValue() ? objects_.read(place(expr), expr->getType()) : prvalue(*expr);
}

Value Lifter::constantValue(const Expr &expr) {
  Expr::EvalResult result;
  if (!expr.EvaluateAsRValue(result, context_) || result.HasSideEffects) declineNode(expr);
  return types_.fromConstant(result.Val, expr.getType());
}

Value Lifter::prvalue(const Expr &expr) {
  if (const auto *cast = dyn_cast<CastExpr>(&expr)) return conversion(*cast);
  if (const auto *called = dyn_cast<CallExpr>(&expr)) return call(*called);
  if (const auto *op = dyn_cast<UnaryOperator>(&expr)) return unaryOperator(*op);
  if (const auto *op = dyn_cast<BinaryOperator>(&expr)) return binaryOperator(*op);
  if (const auto *construction = dyn_cast<CXXConstructExpr>(&expr)) return construct(*construction, expr.getType());
  if (const auto *list = dyn_cast<InitListExpr>(&expr); list && list->isStringLiteralInit())
    return value(list->getInit(0));
  if (const auto *list = dyn_cast<InitListExpr>(&expr); list && types_.isPacked(expr.getType()))
    return packedInitializer(*list);
  if (const auto *block = dyn_cast<StmtExpr>(&expr)) {
    const auto *last = dyn_cast_or_null<Expr>(block->getSubStmt()->body_back());
    for (const Stmt *inner : block->getSubStmt()->body())
      if (inner != last) statement(inner);
    return last ? value(last) : Value{};
  }
  if (const auto *list = dyn_cast<InitListExpr>(&expr))
    return initializerList(expr.getType(), list->inits(), list->getArrayFiller());
  if (const auto *list = dyn_cast<CXXParenListInitExpr>(&expr))
    return initializerList(expr.getType(), list->getInitExprs(), list->getArrayFiller());
  if (const auto *literal = dyn_cast<CompoundLiteralExpr>(&expr)) return value(literal->getInitializer());
  if (const auto *made = dyn_cast<CXXNewExpr>(&expr);
      made && !made->isArray() && made->getOperatorNew()->isReservedGlobalPlacementOperator()) {
    const Place object = emitter_.hold(pointer(made->getPlacementArg(0)));
    if (made->hasInitializer()) objects_.write(object, made->getAllocatedType(), value(made->getInitializer()));
    return pointerTo(object);
  }
  if (const auto *lambda = dyn_cast<LambdaExpr>(&expr)) return closure(*lambda);
  if (const auto *access = dyn_cast<MemberExpr>(&expr); access && isa<EnumConstantDecl>(access->getMemberDecl())) {
    discard(access->getBase());
    return types_.fromConstant(APValue(cast<EnumConstantDecl>(access->getMemberDecl())->getInitVal()), expr.getType());
  }
  if (isa<CXXThisExpr>(expr) && frame_->self) return pointerTo(*frame_->self);
  if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr, CXXNullPtrLiteralExpr>(expr))
    return expr.getType()->isVoidType() ? Value{} : types_.zero(expr.getType());
  if (isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr, UnaryExprOrTypeTraitExpr, ConstantExpr,
          DeclRefExpr, MemberExpr, SizeOfPackExpr, TypeTraitExpr, CXXNoexceptExpr, OffsetOfExpr, GNUNullExpr>(expr))
    return constantValue(expr);
  declineNode(expr);
}

Place Lifter::place(const Expr *expr) {
  expr = unwrap(expr);
  if (const std::optional<Update> done = update(*expr, true)) return done->place;
  if (const auto *reference = dyn_cast<DeclRefExpr>(expr)) return variable(*reference);
  if (const auto *access = dyn_cast<MemberExpr>(expr); access && expr->isGLValue()) return memberAccess(*access);
  if (const auto *text = dyn_cast<StringLiteral>(expr)) {
    const Value letters = stringValue(*text, expr->getType());
    return objects_.create({expr, "text", Role::Constant}, expr->getType(), &letters);
  }
  if (const auto *access = dyn_cast<ArraySubscriptExpr>(expr)) return subscript(*access);
  if (const auto *op = dyn_cast<UnaryOperator>(expr); op && op->getOpcode() == UO_Deref)
    return pointer(op->getSubExpr());
  if (expr->isPRValue() || isa<MaterializeTemporaryExpr>(expr)) {
    const Value initial = value(expr);
    return objects_.create({expr, "value", Role::Temporary}, expr->getType(), &initial);
  }
  if (const auto *cast = dyn_cast<CastExpr>(expr)) return convertedPlace(*cast, place(cast->getSubExpr()));
  if (const auto *called = dyn_cast<CallExpr>(expr)) return objects_.target(call(*called).at(0));
  if (const auto *op = dyn_cast<ConditionalOperator>(expr)) return conditionalPlace(*op);
  declineNode(*expr);
}

Place Lifter::variable(const DeclRefExpr &reference) {
  const ValueDecl *declared = reference.getDecl();
  if (const auto found = frame_->variables.find(declared); found != frame_->variables.end()) return found->second;
  if (const auto *binding = dyn_cast<BindingDecl>(declared)) return place(binding->getBinding());
  if (isa<FunctionDecl>(declared) || frame_->functions.contains(declared))
    emitter_.decline("uses a pointer to a function");
  const auto *global = dyn_cast<VarDecl>(declared);
  if (!global) declineNode(reference);
  return globals_.variable(*global);
}

Place Lifter::field(const Place &object, const FieldDecl &declared) {
  const Place member = objects_.member(object, declared, types_.offsetOf(declared));
  const QualType type = declared.getType();
  return type->isReferenceType() ? objects_.target(objects_.read(member, type).at(0)) : member;
}

Place Lifter::memberAccess(const MemberExpr &access) {
  if (const auto *shared = dyn_cast<VarDecl>(access.getMemberDecl())) {
    discard(access.getBase());
    return globals_.variable(*shared);
  }
  const auto *declared = dyn_cast<FieldDecl>(access.getMemberDecl());
  if (!declared) declineNode(access);
  return field(access.isArrow() ? pointer(access.getBase()) : place(access.getBase()), *declared);
}

Place Lifter::subscript(const ArraySubscriptExpr &access) {
  if (!access.getBase()->getType()->isPointerType()) declineNode(access);
  std::vector<Value> operands =
      emitter_.inOrder({[&] { return value(access.getLHS()); }, [&] { return value(access.getRHS()); }});
  if (access.getBase() != access.getLHS()) std::swap(operands[0], operands[1]);
  return objects_.advance(objects_.target(operands[0].at(0)), operands[1].at(0).scalar,
                          types_.sizeOf(access.getType()));
}

Place Lifter::convertedPlace(const CastExpr &cast, const Place &operand) {
  switch (cast.getCastKind()) {
  case CK_NoOp:
  case CK_BitCast:
  case CK_LValueBitCast:
  case CK_UserDefinedConversion: return operand;
  case CK_DerivedToBase:
  case CK_UncheckedDerivedToBase:
  case CK_BaseToDerived: break;
  default: emitter_.decline(concat("uses a conversion that is not modelled (", cast.getCastKindName(), ")"));
  }
  const bool downwards = cast.getCastKind() == CK_BaseToDerived;
  const QualType start = downwards ? cast.getType() : cast.getSubExpr()->getType();
  const CXXRecordDecl *derived = (start->isPointerType() ? start->getPointeeType() : start)->getAsCXXRecordDecl();
  int64_t distance = 0;
  for (const CXXBaseSpecifier *step : cast.path()) {
    const CXXRecordDecl *base = step->getType()->getAsCXXRecordDecl();
    distance += types_.offsetOfBase(*derived, *base);
    derived = base;
  }
  return objects_.relative(operand, downwards ? -distance : distance);
}

Value Lifter::conversion(const CastExpr &cast) {
  const Expr *operand = cast.getSubExpr();
  switch (cast.getCastKind()) {
  case CK_NoOp:
    return cast.getType().isVolatileQualified() && cast.isGLValue() ? objects_.read(place(operand), cast.getType())
                                                                    : value(operand);
  case CK_LValueToRValueBitCast: return repacked(emitter_.hold(value(operand)), operand->getType(), cast.getType());
  case CK_LValueToRValue:
  case CK_ConstructorConversion:
  case CK_UserDefinedConversion: return value(operand);
  case CK_IntegralCast:
  case CK_IntegralToBoolean:
  case CK_IntegralToFloating:
  case CK_FloatingCast:
  case CK_FloatingToBoolean:
  case CK_FloatingToIntegral: return {{convert(types_.scalar(cast.getType()), scalar(operand))}};
  case CK_ToVoid: discard(operand); return {};
  case CK_NullToPointer: discard(operand); return pointerTo({});
  case CK_ArrayToPointerDecay: return pointerTo(place(operand));
  case CK_PointerToBoolean:
    // As in `assert(n > 0 && "why")`.
    if (isa<StringLiteral>(operand->IgnoreParenImpCasts())) return {{ir::boolean(true)}};
    return {{objects_.isNonNull(pointer(operand))}};
  case CK_PointerToIntegral:
    hasUsedAddresses_ = true;
    return {{convert(types_.scalar(cast.getType()), objects_.address(pointer(operand)))}};
  case CK_IntegralToPointer:
    followsUnknownPointers_ |= !hasUsedAddresses_;
    return pointerTo(objects_.at(convert(ir::Type::U64, scalar(operand))));
  case CK_FunctionToPointerDecay: emitter_.decline("uses a pointer to a function");
  default:
    if (!cast.getType()->isPointerType() || !operand->getType()->isPointerType()) declineNode(cast);
    return pointerTo(convertedPlace(cast, pointer(operand)));
  }
}

Value Lifter::initializerList(QualType type, llvm::ArrayRef<Expr *> initializers, const Expr *filler) {
  types_.requireSmall(type);
  if (initializers.empty() && !filler) return types_.zero(type);
  std::vector<std::function<Value()>> parts;
  for (const Expr *part : initializers) {
    parts.emplace_back([this, part] {
      // `this` in a default member initialiser would be the object that does not exist yet.
      const llvm::SaveAndRestore self(frame_->self,
                                      isa_and_nonnull<CXXDefaultInitExpr>(part) ? std::nullopt : frame_->self);
      // Only a reference member is initialised by something that is still an lvalue.
      return part && part->isGLValue() && !isa<StringLiteral>(part->IgnoreParens()) ? pointerTo(place(part))
                                                                                    : value(part);
    });
  }
  if (const auto *array = types_.asArray(type)) parts.resize(array->getZExtSize(), [&] { return value(filler); });
  return joined(emitter_.inOrder(parts));
}

Value Lifter::packedInitializer(const InitListExpr &list) {
  const QualType type = list.getType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (record->getNumBases() > 0) declineNode(list);
  if (Expr::EvalResult known; list.EvaluateAsRValue(known, context_) && !known.HasSideEffects)
    return types_.fromConstant(known.Val, type);
  const Value zeros = types_.zero(type);
  const Place object = objects_.create({&list, "value", Role::Temporary}, type, &zeros);
  const auto *next = list.inits().begin();
  for (const FieldDecl *member : record->fields()) {
    if (member->isUnnamedBitField() || (record->isUnion() && member != list.getInitializedFieldInUnion()) ||
        next == list.inits().end())
      continue;
    const Value initial = initializer(*next++, member->getType());
    objects_.write(objects_.member(object, *member, types_.offsetOf(*member)), member->getType(), initial);
  }
  return objects_.read(object, type);
}

Value Lifter::stringValue(const StringLiteral &text, QualType type) {
  Value letters = types_.zero(type);
  for (size_t i = 0; i < std::min<size_t>(text.getLength(), letters.size()); ++i)
    letters[i].scalar = ir::integer(letters[i].scalar->type, text.getCodeUnit(i));
  return letters;
}

Value Lifter::repacked(const Value &value, QualType from, QualType to) {
  Value result = types_.repacked(objects_.withAddresses(value), types_.slotsOf(from), to);
  for (size_t i = 0; const Slot &slot : types_.slotsOf(to))
    if (Leaf &leaf = result[i++]; slot.isPointer && leaf.scalar) leaf = {.pointer = objects_.at(leaf.scalar)};
  return result;
}

Value Lifter::closure(const LambdaExpr &lambda) {
  std::vector<std::function<Value()>> captures;
  auto captured = lambda.capture_init_begin();
  for (const FieldDecl *member : lambda.getLambdaClass()->fields())
    captures.emplace_back([this, member, source = *captured++] { return initializer(source, member->getType()); });
  return joined(emitter_.inOrder(captures));
}

} // namespace warpsmith::frontend::lift
