#include "analysis/frontend/lift/lifter.h"

#include "analysis/structure/arithmetic.h"
#include "analysis/structure/motion.h"

namespace warpsmith::frontend::lift {

using namespace clang;
using namespace structure;
using ir::Op;

namespace {

std::optional<Op> opFor(BinaryOperatorKind kind) {
  static const std::map<BinaryOperatorKind, Op> ops{
      {BO_Add, Op::Add}, {BO_Sub, Op::Sub}, {BO_Mul, Op::Mul}, {BO_Div, Op::Div}, {BO_Rem, Op::Rem}, {BO_Shl, Op::Shl},
      {BO_Shr, Op::Shr}, {BO_And, Op::And}, {BO_Or, Op::Or},   {BO_Xor, Op::Xor}, {BO_LT, Op::Lt},   {BO_LE, Op::Le},
      {BO_GT, Op::Gt},   {BO_GE, Op::Ge},   {BO_EQ, Op::Eq},   {BO_NE, Op::Ne}};
  const auto found = ops.find(kind);
  return found == ops.end() ? std::nullopt : std::optional(found->second);
}

/// Clang promotes everything else itself, but not the operands of a comparison of scoped enums.
ir::Expr widened(const ir::Expr &operand) { return convert(promoted(operand->type), operand); }

/// The operands of `a = b` on a struct whose assignment only copies its members.
std::optional<std::pair<const Expr *, const Expr *>> trivialAssignment(const Expr &expr) {
  const auto *op = dyn_cast<CXXOperatorCallExpr>(&expr);
  const auto *method = op ? dyn_cast_or_null<CXXMethodDecl>(op->getDirectCallee()) : nullptr;
  if (!method || op->getOperator() != OO_Equal || !method->isTrivial()) return std::nullopt;
  return std::pair(op->getArg(0), op->getArg(1));
}

} // namespace

Value Lifter::unaryOperator(const UnaryOperator &op) {
  const Expr *operand = op.getSubExpr();
  switch (op.getOpcode()) {
  case UO_Plus:
  case UO_Extension: return value(operand);
  case UO_Minus: return {{operate(Op::Neg, scalar(operand))}};
  case UO_Not: return {{operate(Op::BitNot, scalar(operand))}};
  case UO_LNot: return {{ir::negate(scalar(operand))}};
  case UO_AddrOf: return {{.pointer = place(operand)}};
  default: declineNode(op);
  }
}

Value Lifter::binaryOperator(const BinaryOperator &op) {
  if (op.isLogicalOp()) return {{logicalOperator(op)}};
  const std::optional<Op> kind = opFor(op.getOpcode());
  if (!kind) declineNode(op);
  const std::vector<Value> operands =
      emitter_.inOrder({[&] { return value(op.getLHS()); }, [&] { return value(op.getRHS()); }});
  const Leaf &left = operands[0].at(0), &right = operands[1].at(0);
  if (!left.scalar || !right.scalar) return pointerOperator(op, left, right);
  const ir::Expr result = operate(*kind, widened(left.scalar), widened(right.scalar));
  if (result->op != Op::Div || !ir::isFloat(result->type) || op.isValueDependent() || !op.isEvaluatable(context_))
    return {{result}};
  ir::Node quotient = *result;
  quotient.isConstantInSource = true;
  return {{std::make_shared<const ir::Node>(std::move(quotient))}};
}

Value Lifter::pointerOperator(const BinaryOperator &op, const Leaf &left, const Leaf &right) {
  const QualType type = (left.scalar ? op.getRHS() : op.getLHS())->getType();
  const int64_t size = type->isPointerType() ? types_.sizeOf(type->getPointeeType()) : 1;
  if (left.scalar || right.scalar) {
    const Place start = objects_.target(left.scalar ? right : left);
    return {{.pointer = objects_.advance(start, (left.scalar ? left : right).scalar,
                                         op.getOpcode() == BO_Sub ? -size : size)}};
  }
  const Op kind = opFor(op.getOpcode()).value_or(Op::Sub);
  const Place a = objects_.target(left), b = objects_.target(right);
  if (op.isEqualityOp() && (!a.object || !b.object)) {
    const ir::Expr differs = objects_.isNonNull(a.object ? a : b);
    return {{kind == Op::Ne ? differs : ir::negate(differs)}};
  }
  if (a.object != b.object || a.maybeNull || b.maybeNull) {
    if (op.isEqualityOp() && !a.maybeNull && !b.maybeNull && a.object->root && b.object->root &&
        a.object->root != b.object->root)
      return {{ir::boolean(kind == Op::Ne)}};
    const ir::Expr result = operate(kind, objects_.address(a), objects_.address(b));
    return {{kind == Op::Sub ? operate(Op::Div, convert(ir::Type::I64, result), ir::integer(ir::Type::I64, size))
                             : result}};
  }
  const int64_t unit = a.offset.granule(b.offset.granule(std::max<int64_t>(size, 1)));
  if (kind != Op::Sub) return {{operate(kind, a.offset.count(unit), b.offset.count(unit))}};
  const ir::Expr distance = minus(a.offset.count(unit), b.offset.count(unit));
  return {{unit == size ? distance : operate(Op::Div, distance, ir::integer(ir::Type::I64, size / unit))}};
}

ir::Expr Lifter::logicalOperator(const BinaryOperator &op) {
  const bool isAnd = op.getOpcode() == BO_LAnd;
  const ir::Expr left = scalar(op.getLHS());
  if (const auto known = ir::integerValue(left)) return (*known != 0) == isAnd ? scalar(op.getRHS()) : left;
  ir::Expr right;
  ir::Block statements = emitter_.capture([&] { right = scalar(op.getRHS()); });
  if (const ir::Expr whole = asExpression(statements, right))
    return operate(isAnd ? Op::LogicalAnd : Op::LogicalOr, left, whole);

  const ir::Var holds = emitter_.declare("holds", ir::Type::Bool, left, true);
  emitter_.assigned.insert(holds);
  statements.push_back({ir::Assign{holds, right}, emitter_.location});
  emitter_.emit(ir::If{isAnd ? ir::ref(holds) : ir::negate(ir::ref(holds)), std::move(statements), {}});
  return ir::ref(holds);
}

Leaf Lifter::chooseLeaf(const ir::Expr &condition, const Leaf &ifTrue, const Leaf &ifFalse, QualType type) {
  if (ifTrue.scalar && ifFalse.scalar) return {choose(condition, ifTrue.scalar, ifFalse.scalar)};
  if (!ifTrue.pointer || !ifFalse.pointer) return ifTrue.scalar || ifTrue.pointer ? ifTrue : ifFalse;
  const Place &a = *ifTrue.pointer, &b = *ifFalse.pointer;
  if ((!a.object || !b.object) && !objects_.keepsNullAsAddress()) {
    Place either = a.object ? a : b;
    either.maybeNull = either.object != nullptr;
    return {.pointer = either};
  }
  if (a.object != b.object) {
    const auto isSettled = [&](const Place &place) {
      return place.object && !place.maybeNull && emitter_.isStable(place.offset.count(1));
    };
    // Each access then names its array, which the passes can follow.
    if (isSettled(a) && isSettled(b) && emitter_.isStable(condition))
      return {.pointer = objects_.either(condition, a, b)};
    return {.pointer = objects_.at(choose(condition, objects_.address(a), objects_.address(b)))};
  }
  // Nothing is aligned more strictly than this, so it stands in where the element's size is not at hand.
  constexpr int64_t kWidestElement = 16;
  const int64_t size = type->isPointerType() ? types_.sizeOf(type->getPointeeType()) : kWidestElement;
  const int64_t unit = a.offset.granule(b.offset.granule(std::max<int64_t>(size, 1)));
  Place chosen{.object = a.object, .maybeNull = a.maybeNull || b.maybeNull};
  chosen.offset.add(choose(condition, a.offset.count(unit), b.offset.count(unit)), unit);
  return {.pointer = chosen};
}

Value Lifter::conditionalValue(const ConditionalOperator &op) {
  ir::Expr condition = scalar(op.getCond());
  if (const auto known = ir::integerValue(condition)) return value(*known ? op.getTrueExpr() : op.getFalseExpr());
  Value ifTrue, ifFalse;
  ir::Block then = emitter_.capture([&] { ifTrue = value(op.getTrueExpr()); });
  ir::Block otherwise = emitter_.capture([&] { ifFalse = value(op.getFalseExpr()); });
  const QualType type = op.getType();

  const std::optional<Value> a = withoutStatements(then, ifTrue), b = withoutStatements(otherwise, ifFalse);
  if (a && b) {
    if (a->size() > 1 && !isAtom(condition))
      condition = ir::ref(emitter_.declare("condition", ir::Type::Bool, condition, true));
    Value chosen;
    for (size_t i = 0; i < a->size(); ++i) chosen.push_back(chooseLeaf(condition, (*a)[i], b->at(i), type));
    return chosen;
  }
  if (type->isVoidType()) {
    emitter_.emit(ir::If{condition, std::move(then), std::move(otherwise)});
    return {};
  }
  const Place result = objects_.create({&op, "chosen", Role::Temporary}, type, nullptr);
  const auto finish = [&](ir::Block &arm, const Value &armValue) {
    return emitter_.capture([&] {
      emitter_.append(std::move(arm));
      objects_.write(result, type, armValue);
    });
  };
  emitter_.emit(ir::If{condition, finish(then, ifTrue), finish(otherwise, ifFalse)});
  return objects_.read(result, type);
}

Place Lifter::conditionalPlace(const ConditionalOperator &op) {
  const ir::Expr condition = emitter_.hold(scalar(op.getCond()), "condition");
  if (const auto known = ir::integerValue(condition)) return place(*known ? op.getTrueExpr() : op.getFalseExpr());
  Place ifTrue, ifFalse;
  ir::Block then = emitter_.capture([&] { ifTrue = emitter_.hold(place(op.getTrueExpr())); });
  ir::Block otherwise = emitter_.capture([&] { ifFalse = emitter_.hold(place(op.getFalseExpr())); });
  // What an arm declares may be part of its place, so the declarations move out of the branch and the values stay.
  for (ir::Block *arm : {&then, &otherwise}) {
    for (ir::Stmt &stmt : *arm) {
      const auto *declare = stmt.as<ir::Declare>();
      if (!declare || !declare->value) continue;
      emitter_.emit(ir::Declare{declare->variable, nullptr});
      stmt.node = ir::Assign{declare->variable, declare->value};
    }
  }
  if (!then.empty() || !otherwise.empty()) emitter_.emit(ir::If{condition, std::move(then), std::move(otherwise)});
  return objects_.either(condition, ifTrue, ifFalse);
}

std::optional<Lifter::Update> Lifter::update(const Expr &expr, bool isUsed) {
  if (const auto *op = dyn_cast<UnaryOperator>(&expr); op && op->isIncrementDecrementOp())
    return increment(*op, isUsed);
  if (const auto *op = dyn_cast<BinaryOperator>(&expr); op && op->isAssignmentOp())
    return assignment(op->getLHS(), op->getRHS(), dyn_cast<CompoundAssignOperator>(op), isUsed);
  if (const auto operands = trivialAssignment(expr))
    return assignment(operands->first, operands->second, nullptr, isUsed);
  return std::nullopt;
}

Lifter::Update Lifter::assignment(const Expr *target, const Expr *source, const CompoundAssignOperator *compound,
                                  bool isUsed) {
  const std::vector<Value> operands =
      emitter_.inOrder({[&] { return value(source); }, [&] { return Value{{.pointer = place(target)}}; }});
  const QualType type = target->getType();
  Update done{objects_.target(operands[1][0]), operands[0]};
  if (isUsed) done.place = emitter_.hold(done.place);
  if (compound) {
    const Op kind = opFor(BinaryOperator::getOpForCompoundAssignment(compound->getOpcode())).value_or(Op::Add);
    const Leaf old = objects_.read(done.place, type).at(0);
    const ir::Expr right = done.after.at(0).scalar;
    if (type->isPointerType()) {
      const int64_t size = types_.sizeOf(type->getPointeeType());
      done.after = {{.pointer = objects_.advance(objects_.target(old), right, kind == Op::Sub ? -size : size)}};
    } else {
      const ir::Expr left = convert(types_.scalar(compound->getComputationLHSType()), old.scalar);
      done.after = {{convert(old.scalar->type, operate(kind, left, right))}};
    }
  }
  if (isUsed) done.after = emitter_.hold(done.after);
  objects_.write(done.place, type, done.after);
  if (isUsed && done.place.bits > 0) done.after = emitter_.hold(objects_.read(done.place, type));
  return done;
}

Lifter::Update Lifter::increment(const UnaryOperator &op, bool isUsed) {
  const QualType type = op.getSubExpr()->getType();
  Update done{place(op.getSubExpr())};
  if (isUsed) done.place = emitter_.hold(done.place);
  done.before = objects_.read(done.place, type);
  if (isUsed && op.isPostfix()) done.before = emitter_.hold(done.before);
  if (const ir::Expr old = done.before.at(0).scalar) {
    const ir::Expr wide = widened(old), one = convert(wide->type, ir::integer(ir::Type::I32, 1));
    done.after = {{convert(old->type, operate(op.isIncrementOp() ? Op::Add : Op::Sub, wide, one))}};
  } else {
    const ir::Expr direction = ir::integer(ir::Type::I32, op.isIncrementOp() ? 1 : -1);
    done.after = {{.pointer = objects_.advance(objects_.target(done.before[0]), direction,
                                               types_.sizeOf(type->getPointeeType()))}};
  }
  if (isUsed && op.isPrefix()) done.after = emitter_.hold(done.after);
  objects_.write(done.place, type, done.after);
  if (isUsed && done.place.bits > 0) done.after = emitter_.hold(objects_.read(done.place, type));
  return done;
}

} // namespace warpsmith::frontend::lift
