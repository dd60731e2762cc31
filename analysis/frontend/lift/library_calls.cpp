// Calls of CUDA's and the standard library's functions that have a meaning of their own in the IR.
#include "analysis/frontend/lift/lifter.h"

#include "analysis/frontend/lift/half_calls.h"
#include "analysis/frontend/lift/intrinsics.h"
#include "analysis/structure/arithmetic.h"
#include "analysis/structure/assertions.h"
#include "support/text.h"

#include <clang/Basic/Builtins.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

namespace warpsmith::frontend::lift {
namespace {

using namespace clang;
using namespace structure;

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

/// Whether nvcc knows the function by the name that it has in Clang's view of the headers.
bool hasPortableName(const FunctionDecl &function) {
  const llvm::StringRef name = function.getName();
  const bool isInternal =
      name.starts_with("__nvvm_") || name.starts_with("__builtin_") || name.starts_with("__internal") ||
      (name.starts_with("__nv_") && !name.starts_with("__nv_atomic_") && !name.starts_with("__nv_cvt_"));
  return !isInternal && function.getDeclContext()->getRedeclContext()->isTranslationUnit();
}

bool isAboutNarrowFloats(const FunctionDecl &function) {
  const SourceManager &sources = function.getASTContext().getSourceManager();
  const llvm::StringRef file =
      llvm::sys::path::filename(sources.getFilename(sources.getExpansionLoc(function.getLocation())));
  const auto isPointer = [](const ParmVarDecl *parameter) { return parameter->getType()->isPointerType(); };
  return (file.starts_with("cuda_fp") || file.starts_with("cuda_bf")) &&
         llvm::none_of(function.parameters(), isPointer) && !function.getName().contains("shfl") &&
         function.getNumParams() > 0;
}

} // namespace

std::optional<Value> Lifter::libraryCall(const CallExpr &expr, const FunctionDecl &callee) {
  if (types_.isClosedGroup(expr.getType()) && expr.getNumArgs() == 0 && isInSystemHeader(callee)) return Value{};
  const bool isBuiltin = callee.getBuiltinID() != 0 && !callee.hasBody();
  if (!isGlobalOrStandard(callee) || !(isBuiltin || isInSystemHeader(callee))) return std::nullopt;
  const std::string name = callee.getNameAsString();
  const llvm::ArrayRef<const Expr *> expressions(expr.getArgs(), expr.getNumArgs());
  if (const auto kind = effectKindOf(name))
    if (std::optional<Value> result = effect(expr, name, *kind)) return result;
  if (std::optional<Value> result = builtinCall(expr, name)) return result;
  if (isHintedLoad(name)) return objects_.read(pointer(expressions[0]), expr.getType());
  if (isHintedStore(name)) {
    const std::vector<Value> values = arguments(callee, expressions, nullptr, false);
    objects_.write(objects_.target(values[0].at(0)), expressions[1]->getType(), values.at(1));
    return Value{};
  }

  // Only the first is defined as the two separate functions.
  if (name == "__sincosf") return sineAndCosine(expr, "__sinf", "__cosf");
  if (name == "sincosf" || name == "sincos") return sineAndCosine(expr, ir::kPairedSine, ir::kPairedCosine);
  if (const std::optional<ir::Type> format = halfFormatOf(callee, types_)) {
    std::vector<ir::Expr> operands;
    for (const Value &argument : arguments(callee, expressions, nullptr, false)) {
      if (!argument.at(0).scalar) emitter_.decline("uses a half that was never set");
      operands.push_back(argument[0].scalar);
    }
    return Value{{callOnHalves(*format, name, std::move(operands), types_.slotsOf(expr.getType()).at(0).type)}};
  }
  const std::optional<Reach> reach =
      isAboutNarrowFloats(callee) && hasPortableName(callee) ? Reach::Values : reachOfFunction(name);
  if (std::optional<Value> result = reach ? opaqueCall(expr, name, *reach) : std::nullopt) return result;
  const bool isCast = name == "move" || name == "forward" || name == "as_const";
  if (isCast && callee.isInStdNamespace() && expressions.size() == 1) return Value{{.pointer = place(expressions[0])}};
  if (makesVector(callee)) return joined(arguments(callee, expressions, nullptr, false));
  if (Expr::EvalResult folded; name.starts_with("__builtin_") && expr.EvaluateAsRValue(folded, context_))
    return constantValue(expr);

  const auto isScalar = [&](const Expr *operand) {
    return operand->isPRValue() && types_.asScalar(operand->getType());
  };
  const std::string plain = name.starts_with("__builtin_") ? name.substr(std::strlen("__builtin_")) : name;
  if (!isScalar(&expr) || !llvm::all_of(expressions, isScalar) || !isPureIntrinsic(plain))
    return hasPortableName(callee) ? std::optional(inlineOrCall(expr, callee)) : std::nullopt;
  const std::vector<Value> values = arguments(callee, expressions, nullptr, false);
  std::vector<ir::Expr> scalars;
  for (const Value &argument : values) scalars.push_back(argument.at(0).scalar);
  const ir::Type type = types_.scalar(expr.getType());
  const ir::Expr result = pureIntrinsic(plain, scalars, type);
  // The types of everything around the call would be wrong too.
  if (ir::isFloat(type) && result->type != type)
    emitter_.decline(concat("calls an overload of `", name, "` whose type differs between compilers"));
  return Value{{convert(type, result)}};
}

std::optional<Value> Lifter::builtinCall(const CallExpr &expr, const std::string &name) {
  llvm::StringRef plain = name;
  plain.consume_front("__builtin_");
  if (plain == "memcpy" || plain == "memset") {
    const std::optional<Value> known = plain == "memcpy" ? copyBytes(expr) : fillBytes(expr);
    return known ? known : opaqueCall(expr, plain.str(), Reach::Everything);
  }
  if (name == "__builtin_expect" || name == "__builtin_assume_aligned" || name == "__builtin_launder")
    return value(expr.getArg(0));
  if (name == "__builtin_assume" || name == "__builtin_unreachable") {
    makesPromises_ = true;
    return Value{};
  }
  if (plain == "addressof" || name == "__addressof") return Value{{.pointer = place(expr.getArg(0))}};
  if (name == "__isLocal" || name == "__isShared" || name == "__isGlobal") {
    // The host can only pass global memory.
    const Place place = emitter_.hold(pointer(expr.getArg(0)));
    const ir::Var memory = Objects::variableAt(place);
    if (memory &&
        (memory->storage == ir::Storage::Shared || (memory->storage == ir::Storage::Buffer && name != "__isGlobal")))
      return Value{
          {ir::integer(types_.scalar(expr.getType()), name == "__isShared" && memory->storage == ir::Storage::Shared)}};
    return Value{
        {ir::call(types_.scalar(expr.getType()), name, {objects_.address(place)}, name + "((const void *)$*0)")}};
  }
  // Clang has a builtin for each special register, and nvcc only PTX.
  if (plain.consume_front("__nvvm_read_ptx_sreg_") && !isPureIntrinsic(name)) {
    OpaqueCode code{"asm"};
    const ir::Type type = types_.scalar(expr.getType());
    const bool isWide = ir::sizeOf(type) == 8;
    const std::string special = plain.size() > 2 && plain.drop_back().ends_with("_")
                                    ? concat(plain.drop_back(2).str(), ".", plain.back())
                                    : plain.str();
    code.text = concat("asm volatile(\"mov.u", isWide ? 64 : 32, " %0, %%", special, ";\" : \"=", isWide ? "l" : "r",
                       "\"(", code.output(type), "));");
    return Value{{emitOpaque(code, Reach::Everything).front()}};
  }
  return std::nullopt;
}

Value Lifter::sineAndCosine(const CallExpr &expr, const char *sine, const char *cosine) {
  const Value operands =
      emitter_.hold(joined(arguments(*expr.getDirectCallee(), {expr.getArgs(), expr.getNumArgs()}, nullptr, false)));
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
  for (const Expr *argument : expr.arguments()) parts.emplace_back([this, argument] { return value(argument); });
  const Value operands = joined(emitter_.inOrder(parts));
  const ir::Expr first = extremeOf(emitter_, name == "min", operands.at(0).scalar, operands.at(1).scalar);
  return Value{{clamps ? extremeOf(emitter_, true, first, operands.at(2).scalar) : first}};
}

ir::Expr Lifter::emitAtomic(const std::string &name, const Place &place, std::vector<ir::Expr> operands) {
  const ir::Type type = operands.back()->type;
  ir::Effect made{ir::EffectKind::Atomic, name, ir::makeLocal("old", type), objects_.access(place, type),
                  std::move(operands)};
  if (!ir::isGlobal(made.target->variable) && made.target->variable->storage != ir::Storage::Shared)
    emitter_.decline("uses an atomic on memory that threads do not share");
  // With no bound below the type's, it wraps as a sum does.
  if (name == "atomicInc" && ir::integerValue(made.arguments.at(0)) == UINT32_MAX)
    std::tie(made.name, made.arguments[0]) = std::pair("atomicAdd", ir::integer(ir::Type::U32, 1));
  const ir::Var old = *emitter_.temporaries.insert(made.result).first;
  emitter_.emit(std::move(made));
  return ir::ref(old);
}

std::optional<Value> Lifter::effect(const CallExpr &expr, const std::string &name, ir::EffectKind kind) {
  const llvm::ArrayRef<const Expr *> expressions(expr.getArgs(), expr.getNumArgs());
  const bool isAtomic = kind == ir::EffectKind::Atomic;
  if (isAtomic && !types_.asScalar(expressions[0]->getType()->getPointeeType()))
    return opaqueCall(expr, name, Reach::Everything);
  std::string function = name;
  size_t count = expressions.size();
  if (name.starts_with("__nv_atomic_")) {
    const auto numberAt = [&](size_t at) {
      return at < count
                 ? expressions[at]->getIntegerConstantExpr(context_).value_or(llvm::APSInt::get(-1)).getExtValue()
                 : 4;
    };
    // A load is an `or` with nothing, where the memory may be written.
    const QualType item = expressions[0]->getType()->getPointeeType();
    const size_t order = name.ends_with("load_n") ? 1 : 2;
    function = relaxedAtomic(order == 1 ? "_or" : name, types_.scalar(item), numberAt(order), numberAt(order + 1));
    if (function.empty() || item.isConstQualified()) return std::nullopt;
    count = order;
  }
  const std::vector<Value> values = arguments(*expr.getDirectCallee(), expressions, nullptr, false);
  std::vector<ir::Expr> operands;
  for (size_t i = isAtomic ? 1 : 0; i < count && !isa<CXXDefaultArgExpr>(expressions[i]); ++i) {
    // A narrow float is shuffled as its bits.
    const QualType type = expressions[isAtomic ? 0 : i]->getType();
    operands.push_back(
        convert(Types::asNarrowFloat(type) ? ir::Type::U32 : types_.scalar(isAtomic ? type->getPointeeType() : type),
                values[i].at(0).scalar));
  }
  if (isAtomic) {
    if (operands.empty())
      operands.push_back(ir::integer(types_.scalar(expressions[0]->getType()->getPointeeType()), 0));
    const ir::Expr old = emitAtomic(function, objects_.target(values[0].at(0)), std::move(operands));
    return expr.getType()->isVoidType() ? Value{} : Value{{old}};
  }
  dependsOnTarget_ |= frame_->isInLibrary && kind == ir::EffectKind::Warp;
  ir::Effect made{kind, name, nullptr, nullptr, std::move(operands)};
  Value result;
  if (!expr.getType()->isVoidType()) {
    const ir::Type type = types_.slotsOf(expr.getType()).at(0).type;
    made.result = ir::makeLocal("received", Types::asNarrowFloat(expr.getType()) ? ir::Type::U32 : type);
    emitter_.temporaries.insert(made.result);
    result = {{convert(type, ir::ref(made.result))}};
  }
  emitter_.emit(std::move(made));
  return result;
}

} // namespace warpsmith::frontend::lift
