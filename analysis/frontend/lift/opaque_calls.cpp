// Inline PTX, and functions of CUDA's that are called by their names.
#include "analysis/frontend/lift/lifter.h"
#include "analysis/frontend/lift/shapes.h"
#include "analysis/ir/half.h"
#include "analysis/structure/arithmetic.h"
#include "analysis/structure/assertions.h"
#include "support/text.h"

#include <llvm/Support/SaveAndRestore.h>

namespace warpsmith::frontend::lift {
namespace {

/// Turns the IR's scalars into the values that a function takes, and its results back.
class Marshaller {
public:
  Marshaller(const clang::ASTContext &context, const Types &types) : context_(context), types_(types) {}

  /// Whether values of the type can pass: scalars, narrow floats, and plain structs of scalars.
  bool takes(clang::QualType type) const {
    if (types_.asScalar(type) || Types::asNarrowFloat(type)) return true;
    const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
    return record && record->isAggregate() && record->getNumBases() == 0 && !record->isUnion() &&
           !types_.isPacked(type) && !spellingOf(type, context_).empty() &&
           llvm::all_of(record->fields(),
                        [&](const clang::FieldDecl *field) { return types_.asScalar(field->getType()).has_value(); });
  }

  /// `leaves` is the code for each.
  std::string valueFrom(clang::QualType type, const std::vector<std::string> &leaves) const {
    if (const std::optional<ir::Type> narrow = Types::asNarrowFloat(type)) return ir::fromBits(*narrow, leaves.at(0));
    const std::string name = type->isRecordType() || type->isEnumeralType() ? spellingOf(type, context_) : "";
    if (name.empty()) return leaves.at(0);
    return type->isRecordType() ? concat("(", name, "{", join(leaves, ", "), "})")
                                : concat("(", name, ")(", leaves.at(0), ")");
  }

  std::vector<std::string> leavesOf(clang::QualType type, const std::string &value) const {
    if (const std::optional<ir::Type> narrow = Types::asNarrowFloat(type)) return {ir::toBits(*narrow, value)};
    if (!type->isRecordType())
      return {type->isBuiltinType() && !isLong(type) ? value
                                                     : concat("(", ir::spelling(types_.scalar(type)), ")", value)};
    std::vector<std::string> leaves;
    for (const Field &field : types_.fieldsOf(type))
      leaves.push_back(
          leavesOf(field.declaration->getType(), value + "." + field.declaration->getNameAsString()).front());
    return leaves;
  }

private:
  /// Overloads tell it from the IR's long long.
  static bool isLong(clang::QualType type) {
    return type->isSpecificBuiltinType(clang::BuiltinType::Long) ||
           type->isSpecificBuiltinType(clang::BuiltinType::ULong);
  }

  const clang::ASTContext &context_;
  const Types &types_;
};

const clang::StringLiteral *literalIn(const clang::Expr &argument) {
  const clang::Expr *inner = argument.IgnoreParenCasts();
  if (const auto *named = llvm::dyn_cast<clang::PredefinedExpr>(inner)) return named->getFunctionName();
  const auto *text = llvm::dyn_cast<clang::StringLiteral>(inner);
  return text && text->getCharByteWidth() == 1 ? text : nullptr;
}

/// Whether the function uses just one value at that argument, and only while it runs.
bool passesOneValue(llvm::StringRef name, size_t position) {
  const auto isOne = [&](llvm::StringRef stem) { return name.starts_with(stem); };
  return llvm::any_of(std::array{"frexp", "modf", "remquo", "sincospi", "tex", "surf", "__match_all_sync"}, isOne) ||
         (name.starts_with("__nv_atomic_") && position > 0);
}

/// With the template arguments that the call spells out. Empty if one has no name.
std::string calleeOf(const clang::CallExpr &expr, const std::string &name, const clang::ASTContext &context) {
  const auto *written = llvm::dyn_cast<clang::DeclRefExpr>(expr.getCallee()->IgnoreParenImpCasts());
  if (!written || written->getNumTemplateArgs() == 0) return name;
  std::vector<std::string> texts;
  for (const clang::TemplateArgumentLoc &argument : written->template_arguments()) {
    const bool isType = argument.getArgument().getKind() == clang::TemplateArgument::Type;
    if (texts.emplace_back(isType ? spellingOf(argument.getArgument().getAsType(), context) : "").empty()) return "";
  }
  return concat(name, "<", join(texts, ", "), ">");
}

} // namespace

std::vector<ir::Expr> Lifter::emitOpaque(const OpaqueCode &code, Reach reach) {
  std::vector<ir::Expr> results;
  if (reach == Reach::Values) {
    for (size_t i = 0; i < code.outputs.size(); ++i)
      results.push_back(ir::ref(emitter_.declare("value", code.outputs[i].type, code.valueOf(i), true)));
    return results;
  }
  if (prefersCall_) emitter_.decline("uses `" + code.name + "`");
  if (reach == Reach::Warp && code.outputs.size() == 1) {
    const ir::Effect exchange = code.asWarpEffect();
    emitter_.temporaries.insert(exchange.result);
    emitter_.emit(exchange);
    return {ir::ref(exchange.result)};
  }
  ir::Effect effect{ir::EffectKind::Opaque,
                    code.name,
                    nullptr,
                    reach == Reach::Outside ? nullptr : objects_.anyMemory(),
                    code.inputs,
                    code.asStatement(),
                    code.outputs.size()};
  for (const OpaqueCode::Output &output : code.outputs)
    effect.arguments.push_back(
        results.emplace_back(ir::ref(emitter_.declareOutput("result", output.type, output.initial))));
  emitter_.emit(std::move(effect));
  return results;
}

std::optional<Value> Lifter::opaqueCall(const clang::CallExpr &expr, const std::string &name, Reach reach) {
  const Marshaller marshaller(context_, types_);
  const std::string callee = calleeOf(expr, name, context_);
  const clang::QualType type = expr.getType();
  const auto passes = [&](const clang::Expr *value) {
    return value->isPRValue() ? value->getType()->isPointerType() || marshaller.takes(value->getType())
                              : value->getType().isConstQualified() && marshaller.takes(value->getType());
  };
  if (callee.empty() || !llvm::all_of(expr.arguments(), passes) ||
      (!type->isVoidType() && !(expr.isPRValue() && passes(&expr))))
    return std::nullopt;
  if (name == structure::kFailedAssertion && literalIn(*expr.getArg(0))) {
    emitter_.emit(ir::Effect{.kind = ir::EffectKind::Opaque,
                             .name = name,
                             .code = concat(name, "(", quotedCode(literalIn(*expr.getArg(0))->getString()),
                                            ", __FILE__, __LINE__, __func__);")});
    return Value{};
  }

  std::vector<std::function<Value()>> operands;
  for (const clang::Expr *argument : expr.arguments())
    operands.emplace_back([this, argument] { return literalIn(*argument) ? Value{} : value(argument); });
  const std::vector<Value> values = emitter_.inOrder(operands);

  OpaqueCode code{name};
  std::vector<std::string> arguments;
  std::string before, after;
  std::vector<std::pair<Place, clang::QualType>> written;
  for (size_t i = 0; i < values.size(); ++i) {
    const clang::Expr &argument = *expr.getArg(i);
    const clang::QualType given = argument.getType(), pointee = given->getPointeeType();
    std::vector<std::string> leaves;
    if (const clang::StringLiteral *text = literalIn(argument)) {
      arguments.push_back(quotedCode(text->getString()));
    } else if (!given->isPointerType()) {
      for (const Leaf &leaf : values[i]) {
        if (!leaf.scalar) emitter_.decline("passes on a value that was never set");
        // Some functions insist on a constant, which a lambda's parameter is not.
        leaves.push_back(given->isEnumeralType() && ir::integerValue(leaf.scalar) ? concat(leaf.scalar->value.bits)
                                                                                  : code.input(leaf.scalar));
      }
      arguments.push_back(marshaller.valueFrom(given, leaves));
    } else if (passesOneValue(name, i) && marshaller.takes(pointee)) {
      const Place place = emitter_.hold(objects_.target(values[i].at(0)));
      const std::string local = concat("warpsmith_place", i);
      const bool isRead = name.starts_with("__nv_atomic_");
      const Value old = isRead ? objects_.read(place, pointee) : types_.zero(pointee);
      for (size_t at = 0; const std::string &leaf : marshaller.leavesOf(pointee, local)) {
        const ir::Expr &initial = old[at++].scalar;
        after +=
            concat(" ", leaves.emplace_back(code.output(initial->type, isRead ? initial : nullptr)), " = ", leaf, ";");
      }
      before += concat(spellingOf(pointee, context_), " ", local,
                       isRead ? " = " + marshaller.valueFrom(pointee, leaves) : "", "; ");
      arguments.push_back("&" + local);
      written.emplace_back(place, pointee);
    } else {
      const std::string pointer = spellingOf(given, context_);
      if (pointer.empty()) emitter_.decline(concat("gives `", name, "` a pointer to a type that has no name"));
      if (name != "printf" || pointee->isCharType()) reach = Reach::Everything;
      arguments.push_back(
          concat("(", pointer, ")", code.input(objects_.address(objects_.target(values[i].at(0))), true)));
    }
  }
  const std::string call = concat(callee, "(", join(arguments, ", "), ")");
  followsUnknownPointers_ |= name.starts_with("tex") || name.starts_with("surf") || type->isPointerType();

  Value result;
  const clang::QualType returned = type->isPointerType() ? clang::QualType(context_.UnsignedLongLongTy) : type;
  const std::vector<Slot> slots = type->isVoidType() ? std::vector<Slot>() : types_.slotsOf(returned);
  if (reach == Reach::Values && written.empty()) {
    for (ir::Expr &input : code.inputs)
      if (slots.size() > 1 && !structure::isAtom(input))
        input = ir::ref(emitter_.declare("value", input->type, input, true));
    for (size_t i = 0; i < slots.size(); ++i)
      result.push_back({ir::call(slots[i].type, name, code.inputs, marshaller.leavesOf(returned, call).at(i))});
    return result;
  }
  const std::string value = type->isPointerType() ? "(unsigned long long)" + call : call;
  if (slots.size() > 1) before += concat("const ", spellingOf(returned, context_), " warpsmith_result = ", value, ";");
  if (slots.empty()) before += call + ";";
  for (size_t i = 0; i < slots.size(); ++i)
    before += concat(code.output(slots[i].type), " = ",
                     marshaller.leavesOf(returned, slots.size() > 1 ? "warpsmith_result" : value).at(i), ";");
  code.text = written.empty() && slots.size() <= 1 ? before : concat("{ ", before, after, " }");

  const std::vector<ir::Expr> outputs = emitOpaque(code, reach);
  auto next = outputs.begin();
  for (const auto &[place, pointee] : written) {
    Value leaves = types_.zero(pointee);
    for (Leaf &leaf : leaves) leaf.scalar = *next++;
    if (!pointee.isConstQualified()) objects_.write(place, pointee, leaves);
  }
  for (; next != outputs.end(); ++next)
    result.push_back(type->isPointerType() ? Leaf{.pointer = objects_.at(*next)} : Leaf{*next});
  return result;
}

Value Lifter::inlineOrCall(const clang::CallExpr &expr, const clang::FunctionDecl &callee) {
  const auto inlined = [&] {
    return inlineCall(callee, arguments(callee, {expr.getArgs(), expr.getNumArgs()}, nullptr, false), std::nullopt);
  };
  const Lessons known = lessons_;
  try {
    Value result;
    emitter_.append(emitter_.capture([&] {
      const std::vector<Value> values = arguments(callee, {expr.getArgs(), expr.getNumArgs()}, nullptr, false);
      const llvm::SaveAndRestore strict(prefersCall_, true);
      result = inlineCall(callee, values, std::nullopt);
    }));
    return result;
  } catch (const Error &) {
    if (prefersCall_ || lessons_ != known) throw;
  }
  if (std::optional<Value> called = opaqueCall(expr, callee.getNameAsString(), Reach::Everything)) return *called;
  return inlined();
}

void Lifter::assembly(const clang::GCCAsmStmt &stmt) {
  if (stmt.isAsmGoto()) emitter_.decline("uses goto");
  const std::string text = stmt.getAsmString();
  Reach reach = stmt.getNumClobbers() > 0 || stmt.getNumOutputs() == 0 ? Reach::Everything : reachOfPtx(text);
  if (prefersCall_ && reach != Reach::Values) emitter_.decline("uses inline assembly");
  dependsOnTarget_ |= frame_->isInLibrary;

  std::vector<std::function<Value()>> operands;
  for (const clang::Expr *output : stmt.outputs())
    operands.emplace_back([this, output] { return Value{{.pointer = place(output)}}; });
  for (const clang::Expr *input : stmt.inputs()) operands.emplace_back([this, input] { return value(input); });
  const Value values = joined(emitter_.inOrder(operands));
  if (values.size() != operands.size()) emitter_.decline("gives inline assembly a struct");
  const auto typeOf = [&](const clang::Expr *operand) { return types_.slotsOf(operand->getType()).at(0).type; };

  std::vector<Place> places;
  for (unsigned i = 0; i < stmt.getNumOutputs(); ++i) places.push_back(emitter_.hold(objects_.target(values[i])));
  const auto assign = [&](unsigned position, const ir::Expr &result) {
    const clang::QualType type = stmt.getOutputExpr(position)->getType();
    objects_.write(places[position], type,
                   {type->isPointerType() ? Leaf{.pointer = objects_.at(result)} : Leaf{result}});
  };
  const bool mayBeAtomic = places.size() == 1 && values.size() == 3 && values[1].pointer && values[2].scalar &&
                           values[2].scalar->type == typeOf(stmt.getOutputExpr(0));
  if (const std::string atomic = mayBeAtomic ? atomicOfPtx(text, values[2].scalar->type) : ""; !atomic.empty())
    return assign(0, emitAtomic(atomic, *values[1].pointer, {values[2].scalar}));

  OpaqueCode code{"asm"};
  std::array<std::vector<std::string>, 3> lists;
  const auto add = [&](int list, llvm::StringRef name, const std::string &constraint, const std::string &operand) {
    if (constraint.find_first_of("mC") != std::string::npos)
      emitter_.decline("gives inline assembly an operand that is no register");
    lists.at(list).push_back(
        concat(name.empty() ? "" : "[" + name.str() + "] ", quotedCode(constraint), "(", operand, ")"));
  };
  for (unsigned i = 0; i < stmt.getNumOutputs(); ++i) {
    const clang::Expr *output = stmt.getOutputExpr(i);
    const ir::Expr old = stmt.isOutputPlusConstraint(i)
                             ? objects_.withAddresses(objects_.read(places[i], output->getType())).at(0).scalar
                             : nullptr;
    add(0, stmt.getOutputName(i), stmt.getOutputConstraint(i), code.output(typeOf(output), old));
  }
  for (unsigned i = 0; i < stmt.getNumInputs(); ++i) {
    const Leaf &given = values[stmt.getNumOutputs() + i];
    const ir::Expr input = objects_.withAddresses({given}).at(0).scalar;
    const std::string constraint = stmt.getInputConstraint(i);
    if (!input || (constraint == "n" && !ir::integerValue(input)))
      emitter_.decline("gives inline assembly a value that is not known");
    add(1, stmt.getInputName(i), constraint, constraint == "n" ? concat(input->value.bits) : code.input(input));
  }
  for (unsigned i = 0; i < stmt.getNumClobbers(); ++i) lists[2].push_back(quotedCode(stmt.getClobber(i)));
  code.text = concat(stmt.isVolatile() && reach != Reach::Values ? "asm volatile(" : "asm(", quotedCode(text));
  // With no colon, a percent sign needs no second one.
  for (size_t list = 0; list < lists.size() && !stmt.isSimple(); ++list)
    if (list == 0 || !lists.at(list).empty() || !lists[2].empty()) code.text += " : " + join(lists.at(list), ", ");
  code.text += ");";
  const std::vector<ir::Expr> results = emitOpaque(code, reach);
  for (unsigned i = 0; i < results.size(); ++i) assign(i, results[i]);
}

} // namespace warpsmith::frontend::lift
