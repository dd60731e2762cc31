#include "analysis/frontend/lift/lifter.h"

#include "analysis/structure/arithmetic.h"
#include "support/text.h"

#include <clang/Basic/Builtins.h>
#include <llvm/Support/SaveAndRestore.h>

namespace warpsmith::frontend::lift {

using namespace clang;
using namespace structure;

namespace {

constexpr int kMostInlinedCalls = 20000, kDeepestRecursion = 32;

llvm::ArrayRef<const Expr *> argumentsOf(const CallExpr &expr) { return {expr.getArgs(), expr.getNumArgs()}; }

bool isOneReturn(const FunctionDecl &function) {
  const auto *body = dyn_cast<CompoundStmt>(function.getBody());
  return body && body->size() == 1 && isa<ReturnStmt>(body->body_front());
}

bool contains(Object &whole, const Object *part) {
  const auto *record = whole.as<Record>();
  return &whole == part ||
         (record && llvm::any_of(record->fields, [&](const auto &field) { return contains(*field.second, part); }));
}

} // namespace

const FunctionDecl *Lifter::namedFunction(const Expr *expr) const {
  expr = expr->IgnoreParenImpCasts();
  if (const auto *op = dyn_cast<UnaryOperator>(expr);
      op && (op->getOpcode() == UO_AddrOf || op->getOpcode() == UO_Deref))
    return namedFunction(op->getSubExpr());
  const auto *name = dyn_cast<DeclRefExpr>(expr);
  if (!name) return nullptr;
  if (const auto *function = dyn_cast<FunctionDecl>(name->getDecl()))
    return isa<CXXMethodDecl>(function) ? nullptr : function;
  const auto bound = frame_->functions.find(name->getDecl());
  return bound == frame_->functions.end() ? nullptr : bound->second;
}

std::vector<Value> Lifter::arguments(const FunctionDecl &callee, llvm::ArrayRef<const Expr *> expressions,
                                     const Expr *object, bool rightToLeft) {
  if (expressions.size() != callee.getNumParams())
    emitter_.decline(concat("calls `", callee.getNameAsString(), "`, which is not modelled"));
  std::vector<std::function<Value()>> operands;
  if (object)
    operands.emplace_back(
        [=, this] { return Value{{.pointer = object->getType()->isPointerType() ? pointer(object) : place(object)}}; });
  for (unsigned i = 0; i < expressions.size(); ++i)
    operands.emplace_back([&, i] {
      const FunctionDecl *function = callee.hasBody() ? namedFunction(expressions[i]) : nullptr;
      return function ? Value{{.function = function}} : initializer(expressions[i], callee.getParamDecl(i)->getType());
    });
  if (rightToLeft) std::ranges::reverse(operands);
  std::vector<Value> values = emitter_.inOrder(operands);
  if (rightToLeft) std::ranges::reverse(values);
  return values;
}

Value Lifter::call(const CallExpr &expr) {
  const FunctionDecl *callee = expr.getDirectCallee();
  if (isa<CUDAKernelCallExpr>(expr)) emitter_.decline("launches another kernel");
  if (!callee) callee = namedFunction(expr.getCallee());
  if (!callee) emitter_.decline("calls through a pointer to a function");
  if (const FunctionDecl *definition = callee->getDefinition()) callee = definition;
  if (std::optional<Value> known = libraryCall(expr, *callee)) return *known;

  llvm::ArrayRef<const Expr *> expressions = argumentsOf(expr);
  const Expr *object = nullptr;
  const auto *op = dyn_cast<CXXOperatorCallExpr>(&expr);
  if (const auto *method = dyn_cast<CXXMethodDecl>(callee)) {
    if (isa<CXXDestructorDecl>(method)) emitter_.decline("uses an object with a destructor");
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

Value Lifter::inlineCall(const FunctionDecl &callee, const std::vector<Value> &values, std::optional<Place> self) {
  const std::string name = callee.getNameAsString();
  const FunctionDecl *definition = callee.getDefinition();
  const bool isLibrary = callee.getBuiltinID() != 0 || isInSystemHeader(definition ? *definition : callee);
  const Location site = emitter_.location;
  if (!definition || !definition->getBody())
    emitter_.decline(concat("calls `", name, isLibrary ? "`, which is not modelled" : "`, which has no body here"));
  // A recursion on constants ends while it is being lifted.
  const auto isConstant = [](const Leaf &leaf) { return leaf.scalar && leaf.scalar->op == ir::Op::Constant; };
  int levelsLeft = !values.empty() && llvm::all_of(joined(values), isConstant) ? kDeepestRecursion : 0;
  for (const Frame *active = frame_; active; active = active->caller)
    if (active->function == definition && levelsLeft-- == 0) emitter_.decline(concat("calls `", name, "` recursively"));
  if (++inlinedCalls_ > kMostInlinedCalls) emitter_.decline("is too large with its helpers inlined");
  try {
    return enter(*definition, values, std::move(self));
  } catch (const Error &) {
    // What goes on inside a library means nothing to the user.
    if (!isLibrary) throw;
    throw Error(concat("the kernel calls `", name, "`, which is not modelled"), site);
  }
}

Value Lifter::enter(const FunctionDecl &definition, const std::vector<Value> &values, std::optional<Place> self) {
  Frame frame{.function = &definition,
              .caller = frame_,
              .self = std::move(self),
              .isInLibrary = frame_->isInLibrary || isInSystemHeader(definition)};
  const llvm::SaveAndRestore current(frame_, &frame);
  const auto *constructor = dyn_cast<CXXConstructorDecl>(&definition);
  const Role role = constructor || isOneReturn(definition) ? Role::Temporary : Role::Argument;
  for (unsigned i = 0; i < values.size(); ++i) {
    if (!values[i].empty() && values[i][0].function)
      frame.functions[definition.getParamDecl(i)] = values[i][0].function;
    else
      bind(*definition.getParamDecl(i), &values[i], role);
  }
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
  const Place self = objects_.target({.pointer = frame_->self});
  for (const CXXCtorInitializer *part : constructor.inits()) {
    const FieldDecl *member = part->getAnyMember();
    const QualType type = member ? member->getType() : part->getTypeSourceInfo()->getType();
    const Value initial = initializer(part->getInit(), type);
    Place owner = self;
    if (const IndirectFieldDecl *path = part->getIndirectMember())
      for (const NamedDecl *step : path->chain().drop_back()) owner = field(owner, *cast<FieldDecl>(step));
    auto *record = owner.object->as<Record>();
    if (!record) {
      const int64_t base =
          part->isBaseInitializer() ? types_.offsetOfBase(*constructor.getParent(), *type->getAsCXXRecordDecl()) : 0;
      objects_.write(member ? objects_.member(owner, *member, types_.offsetOf(*member))
                            : objects_.relative(owner, base),
                     type, initial);
      continue;
    }
    if (types_.isClosedGroup(context_.getCanonicalTagType(constructor.getParent()))) continue;
    const Place made = objects_.create(
        {part, member ? member->getNameAsString() : "base", Role::Temporary, self.object->root}, type, &initial);
    if (member) {
      record->fields[&Types::representative(*member)] = made.object;
      continue;
    }
    for (const auto &[inherited, object] : std::get<Record>(made.object->form).fields)
      record->fields[inherited] = object;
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
  const auto isInitialised = [](const Field &field) { return field.declaration->hasInClassInitializer(); };
  if (expr.requiresZeroInitialization() && !types_.isPacked(type) && types_.countLeaves(type) > 0 &&
      !llvm::all_of(types_.fieldsOf(type), isInitialised))
    emitter_.decline("value-initialises a struct of which only some members have initialisers");
  const std::vector<Value> values = arguments(constructor, {expr.getArgs(), expr.getNumArgs()}, nullptr, false);
  const Value zeros = types_.isPacked(type) ? types_.zero(type) : Value();
  const Place object = objects_.create({&expr, "value", Role::Temporary}, type, zeros.empty() ? nullptr : &zeros);
  if (!object.object->as<Record>() &&
      llvm::any_of(types_.slotsOf(type), [](const Slot &slot) { return slot.isPointer; }) &&
      lessons_.exposed.contains(&expr))
    emitter_.decline("constructs an object that may point to itself");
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
