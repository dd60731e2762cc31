#include "analysis/frontend/lift/lifter.h"

#include "analysis/frontend/lift/half_calls.h"
#include "analysis/frontend/lift/intrinsics.h"
#include "analysis/structure/arithmetic.h"
#include "analysis/structure/assertions.h"
#include "support/text.h"

#include <clang/Basic/Builtins.h>
#include <llvm/Support/SaveAndRestore.h>

namespace warpsmith::frontend::lift {

using namespace clang;
using namespace structure;

namespace {

constexpr int kMostInlinedCalls = 20000;

llvm::ArrayRef<const Expr *> argumentsOf(const CallExpr &expr) { return {expr.getArgs(), expr.getNumArgs()}; }

bool isOneReturn(const FunctionDecl &function) {
  const auto *body = dyn_cast<CompoundStmt>(function.getBody());
  return body && body->size() == 1 && isa<ReturnStmt>(body->body_front());
}

bool isGlobalOrStandard(const FunctionDecl &function) {
  return function.getIdentifier() &&
         (function.getDeclContext()->getRedeclContext()->isTranslationUnit() || function.isInStdNamespace());
}

/// Whether it is make_float4 or one of its kin, whose arguments are the fields.
bool makesVector(const FunctionDecl &function) {
  const RecordDecl *record = function.getReturnType()->getAsRecordDecl();
  const auto fits = [](const FieldDecl *field, const ParmVarDecl *parameter) {
    return field->getType()->isArithmeticType() && ASTContext::hasSameType(field->getType(), parameter->getType());
  };
  return record && function.getName() == "make_" + record->getNameAsString() &&
         std::equal(record->field_begin(), record->field_end(), function.param_begin(), function.param_end(), fits);
}

/// std::min or std::max, which unlike fminf give their first argument if either is a NaN.
ir::Expr extremeOf(Emitter &emitter, bool isMin, ir::Expr a, ir::Expr b) {
  const ir::Type type = a->type, wide = promoted(type);
  if (!ir::isFloat(type))
    return convert(type, operate(isMin ? ir::Op::Min : ir::Op::Max, convert(wide, a), convert(wide, b)));
  for (ir::Expr *operand : {&a, &b})
    if (!isAtom(*operand)) *operand = ir::ref(emitter.declare("value", type, *operand, true));
  return choose(isMin ? operate(ir::Op::Lt, b, a) : operate(ir::Op::Lt, a, b), b, a);
}

bool contains(Object &whole, const Object *part) {
  const auto *record = whole.as<Record>();
  return &whole == part ||
         (record && llvm::any_of(record->fields, [&](const auto &field) { return contains(*field.second, part); }));
}

} // namespace

std::vector<Value> Lifter::arguments(const FunctionDecl &callee, llvm::ArrayRef<const Expr *> expressions,
                                     const Expr *object, bool rightToLeft) {
  if (expressions.size() != callee.getNumParams())
    emitter_.decline(concat("calls `", callee.getNameAsString(), "`, which is not modelled"));
  std::vector<std::function<Value()>> operands;
  if (object)
    operands.emplace_back(
        [=, this] { return Value{{.pointer = object->getType()->isPointerType() ? pointer(object) : place(object)}}; });
  for (unsigned i = 0; i < expressions.size(); ++i)
    operands.emplace_back([&, i] { return initializer(expressions[i], callee.getParamDecl(i)->getType()); });
  if (rightToLeft) std::ranges::reverse(operands);
  std::vector<Value> values = emitter_.inOrder(operands);
  if (rightToLeft) std::ranges::reverse(values);
  return values;
}

Value Lifter::call(const CallExpr &expr) {
  const FunctionDecl *callee = expr.getDirectCallee();
  if (isa<CUDAKernelCallExpr>(expr)) emitter_.decline("launches another kernel");
  if (!callee) emitter_.decline("calls through a pointer to a function");
  if (const FunctionDecl *definition = callee->getDefinition()) callee = definition;
  if (std::optional<Value> known = libraryCall(expr, *callee)) return *known;

  llvm::ArrayRef<const Expr *> expressions = argumentsOf(expr);
  const Expr *object = nullptr;
  const auto *op = dyn_cast<CXXOperatorCallExpr>(&expr);
  if (const auto *method = dyn_cast<CXXMethodDecl>(callee)) {
    if (method->isVirtual()) emitter_.decline("calls a virtual function");
    const auto *access = dyn_cast<MemberExpr>(expr.getCallee()->IgnoreParenImpCasts());
    if (method->isStatic()) {
      if (access && access->getBase()->HasSideEffects(context_) && !isa<OpaqueValueExpr>(access->getBase()))
        discard(access->getBase());
    } else if (op) {
      object = expressions.front();
      expressions = expressions.drop_front();
    } else {
      if (!access) declineNode(expr);
      object = access->getBase();
    }
  }
  std::vector<Value> values = arguments(*callee, expressions, object, op && op->isAssignmentOp());
  if (!object) return inlineCall(*callee, values, std::nullopt);
  const Place self = emitter_.hold(objects_.target(values[0].at(0)));
  values.erase(values.begin());
  return inlineCall(*callee, values, self);
}

std::optional<Value> Lifter::libraryCall(const CallExpr &expr, const FunctionDecl &callee) {
  if (Types::isThreadBlock(expr.getType()) && expr.getNumArgs() == 0 && isInSystemHeader(callee)) return Value{};
  const bool isBuiltin = callee.getBuiltinID() != 0 && !callee.hasBody();
  if (!isGlobalOrStandard(callee) || !(isBuiltin || isInSystemHeader(callee))) return std::nullopt;
  const std::string name = callee.getNameAsString();
  const llvm::ArrayRef<const Expr *> expressions = argumentsOf(expr);
  if (const auto kind = effectKindOf(name)) return effect(expr, name, *kind);
  if (isHintedLoad(name)) return objects_.read(pointer(expressions[0]), expr.getType());
  if (isHintedStore(name)) {
    const std::vector<Value> values = arguments(callee, expressions, nullptr, false);
    objects_.write(objects_.target(values[0].at(0)), expressions[1]->getType(), values.at(1));
    return Value{};
  }
  if (name == "memcpy" || name == "__builtin_memcpy") return copyBytes(expr);
  // Only the first is defined as the two separate functions.
  if (name == "__sincosf") return sineAndCosine(expr, "__sinf", "__cosf");
  if (name == "sincosf" || name == "sincos") return sineAndCosine(expr, ir::kPairedSine, ir::kPairedCosine);
  if (name == kFailedAssertion) {
    emitter_.emit(ir::Effect{ir::EffectKind::Fence, name});
    return Value{};
  }
  if (const ir::HalfFormat *format = halfFormatOf(callee, types_)) {
    std::vector<ir::Expr> operands;
    for (const Value &argument : arguments(callee, expressions, nullptr, false)) {
      if (!argument.at(0).scalar) emitter_.decline("uses a half that was never set");
      operands.push_back(argument[0].scalar);
    }
    return Value{{callOnHalves(*format, name, std::move(operands), types_.elementOf(expr.getType()))}};
  }
  if (name == "__builtin_expect" || name == "__builtin_assume_aligned") return value(expressions[0]);
  if (name == "__builtin_assume") return Value{};
  const bool isCast = name == "move" || name == "forward" || name == "as_const";
  if (isCast && callee.isInStdNamespace() && expressions.size() == 1) return Value{{.pointer = place(expressions[0])}};
  if (makesVector(callee)) return joined(arguments(callee, expressions, nullptr, false));
  if (Expr::EvalResult folded; name.starts_with("__builtin_") && expr.EvaluateAsRValue(folded, context_))
    return constantValue(expr);

  const auto isScalar = [&](const Expr *operand) {
    return operand->isPRValue() && types_.asScalar(operand->getType());
  };
  if (!isScalar(&expr) || !llvm::all_of(expressions, isScalar)) return std::nullopt;
  const std::vector<Value> values = arguments(callee, expressions, nullptr, false);
  std::vector<ir::Expr> scalars;
  for (const Value &argument : values) scalars.push_back(argument.at(0).scalar);
  const ir::Type type = types_.scalar(expr.getType());
  const ir::Expr result = pureIntrinsic(name, scalars, type);
  if (!result) return inlineCall(callee, values, std::nullopt);
  // The types of everything around the call would be wrong too.
  if (ir::isFloat(type) && result->type != type)
    emitter_.decline(concat("calls an overload of `", name, "` whose type differs between compilers"));
  return Value{{convert(type, result)}};
}

Value Lifter::sineAndCosine(const CallExpr &expr, const char *sine, const char *cosine) {
  const Value operands = emitter_.hold(joined(arguments(*expr.getDirectCallee(), argumentsOf(expr), nullptr, false)));
  const ir::Expr &angle = operands.at(0).scalar;
  for (const auto &[position, name] : {std::pair(1, sine), std::pair(2, cosine)})
    objects_.write(objects_.target(operands.at(position)), expr.getArg(0)->getType(),
                   {{ir::call(angle->type, name, {angle})}});
  return {};
}

std::optional<Value> Lifter::standardExtreme(const CallExpr &expr) {
  const FunctionDecl *callee = expr.getDirectCallee();
  if (!callee || !callee->getIdentifier() || !callee->isInStdNamespace() || !isInSystemHeader(*callee) ||
      !expr.isGLValue() || !types_.asScalar(expr.getType()))
    return std::nullopt;
  const llvm::StringRef name = callee->getName();
  const bool clamps = name == "clamp";
  if ((!clamps && name != "min" && name != "max") || expr.getNumArgs() != (clamps ? 3 : 2)) return std::nullopt;
  std::vector<std::function<Value()>> parts;
  for (const Expr *argument : argumentsOf(expr)) parts.emplace_back([this, argument] { return value(argument); });
  const Value operands = joined(emitter_.inOrder(parts));
  const ir::Expr first = extremeOf(emitter_, name == "min", operands.at(0).scalar, operands.at(1).scalar);
  return Value{{clamps ? extremeOf(emitter_, true, first, operands.at(2).scalar) : first}};
}

Value Lifter::effect(const CallExpr &expr, const std::string &name, ir::EffectKind kind) {
  llvm::ArrayRef<const Expr *> expressions = argumentsOf(expr);
  const std::vector<Value> values = arguments(*expr.getDirectCallee(), expressions, nullptr, false);
  ir::Effect made{kind, name};
  for (size_t i = 0; i < values.size() && !isa<CXXDefaultArgExpr>(expressions[i]); ++i) {
    const QualType type = expressions[i]->getType();
    if (kind == ir::EffectKind::Atomic && i == 0) {
      made.target = objects_.access(objects_.target(values[i].at(0)), types_.scalar(type->getPointeeType()));
      const ir::Storage storage = made.target->variable->storage;
      if (storage != ir::Storage::Buffer && storage != ir::Storage::Shared && storage != ir::Storage::Device)
        emitter_.decline("uses an atomic on memory that threads do not share");
    } else {
      const ir::Type scalarType = types_.scalar(type);
      made.arguments.push_back(convert(scalarType, values[i].at(0).scalar));
    }
  }
  // With no bound below the type's, it wraps as a sum does.
  if (made.name == "atomicInc" && ir::integerValue(made.arguments.at(0)) == UINT32_MAX)
    std::tie(made.name, made.arguments[0]) = std::pair("atomicAdd", ir::integer(ir::Type::U32, 1));
  Value result;
  if (!expr.getType()->isVoidType()) {
    made.result = ir::makeLocal(kind == ir::EffectKind::Atomic ? "old" : "received", types_.scalar(expr.getType()));
    emitter_.temporaries.insert(made.result);
    result = {{ir::ref(made.result)}};
  }
  emitter_.emit(std::move(made));
  return result;
}

Value Lifter::inlineCall(const FunctionDecl &callee, const std::vector<Value> &values, std::optional<Place> self) {
  const std::string name = callee.getNameAsString();
  const FunctionDecl *definition = callee.getDefinition();
  const bool isLibrary = callee.getBuiltinID() != 0 || isInSystemHeader(definition ? *definition : callee);
  const Location site = emitter_.location;
  if (!definition || !definition->getBody())
    emitter_.decline(concat("calls `", name, isLibrary ? "`, which is not modelled" : "`, which has no body here"));
  for (const Frame *active = frame_; active; active = active->caller)
    if (active->function == definition) emitter_.decline(concat("calls `", name, "` recursively"));
  if (++inlinedCalls_ > kMostInlinedCalls) emitter_.decline("is too large with its helpers inlined");
  try {
    return enter(*definition, values, std::move(self));
  } catch (const Error &) {
    // What goes on inside a library means nothing to the user.
    if (!isLibrary) throw;
    if (callee.getQualifiedNameAsString().starts_with("cooperative_groups::"))
      throw Error("the kernel uses cooperative groups beyond a block's `sync`", site);
    throw Error(concat("the kernel calls `", name, "`, which is not modelled"), site);
  }
}

Value Lifter::enter(const FunctionDecl &definition, const std::vector<Value> &values, std::optional<Place> self) {
  Frame frame{.function = &definition, .caller = frame_, .self = std::move(self)};
  const llvm::SaveAndRestore current(frame_, &frame);
  const auto *constructor = dyn_cast<CXXConstructorDecl>(&definition);
  const Role role = constructor || isOneReturn(definition) ? Role::Temporary : Role::Argument;
  for (unsigned i = 0; i < values.size(); ++i) bind(*definition.getParamDecl(i), &values[i], role);
  if (constructor) initializeMembers(*constructor);
  if (const auto *method = dyn_cast<CXXMethodDecl>(&definition);
      method && frame.self && method->getParent()->isLambda())
    bindCaptures(*method->getParent());
  return functionBody(frame);
}

void Lifter::bindCaptures(const CXXRecordDecl &closureType) {
  llvm::DenseMap<const ValueDecl *, FieldDecl *> captures;
  FieldDecl *capturedThis = nullptr;
  closureType.getCaptureFields(captures, capturedThis);
  const Place closureObject = objects_.target({.pointer = std::exchange(frame_->self, std::nullopt)});
  for (const auto &[captured, member] : captures) frame_->variables[captured] = field(closureObject, *member);
  if (!capturedThis) return;
  const Place holder = field(closureObject, *capturedThis);
  const QualType type = capturedThis->getType();
  frame_->self = type->isPointerType() ? objects_.target(objects_.read(holder, type).at(0)) : holder;
}

/// Replaces the fields of the new object, so that one which is only initialised counts as never assigned.
void Lifter::initializeMembers(const CXXConstructorDecl &constructor) {
  auto &fields = std::get<Record>(objects_.target({.pointer = frame_->self}).object->form).fields;
  for (const CXXCtorInitializer *part : constructor.inits()) {
    if (part->isIndirectMemberInitializer()) emitter_.decline("initialises a member of an anonymous struct");
    const FieldDecl *member = part->getMember();
    const QualType type = member ? member->getType() : part->getTypeSourceInfo()->getType();
    const Value initial = initializer(part->getInit(), type);
    const Place made =
        objects_.create({part, member ? member->getNameAsString() : "base", Role::Temporary}, type, &initial);
    if (member) {
      fields[member] = made.object;
      continue;
    }
    for (const auto &[inherited, object] : std::get<Record>(made.object->form).fields) fields[inherited] = object;
  }
}

Value Lifter::construct(const CXXConstructExpr &expr, QualType type) {
  const CXXConstructorDecl &constructor = *expr.getConstructor();
  if (constructor.isTrivial() && expr.getNumArgs() == 1) return value(expr.getArg(0));
  if (constructor.isTrivial())
    return expr.requiresZeroInitialization() ? types_.zero(type) : types_.uninitialized(type);
  if (const auto *array = types_.asArray(type)) {
    types_.requireSmall(type);
    Value whole;
    for (int64_t i = 0; i < array->getSExtSize(); ++i)
      llvm::append_range(whole, emitter_.hold(construct(expr, array->getElementType())));
    return whole;
  }
  if (expr.requiresZeroInitialization() && !llvm::all_of(types_.fieldsOf(type), [](const Field &field) {
        return field.declaration->hasInClassInitializer();
      }))
    emitter_.decline("value-initialises a struct of which only some members have initialisers");

  const std::vector<Value> values = arguments(constructor, {expr.getArgs(), expr.getNumArgs()}, nullptr, false);
  const Place object = objects_.create({&expr, "value", Role::Temporary}, type, nullptr);
  // Initialising a member replaces its object, of which an earlier member may hold the address.
  Object blank = *object.object;
  inlineCall(constructor, values, object);
  Value made = objects_.read(object, type);
  // The value is copied to where the object really lives.
  for (const Leaf &leaf : made)
    if (leaf.pointer && (contains(*object.object, leaf.pointer->object) || contains(blank, leaf.pointer->object)))
      emitter_.decline("constructs an object that points to itself");
  return made;
}

} // namespace warpsmith::frontend::lift
