#include "analysis/frontend/lift/opaque_code.h"

#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>
#include <set>

namespace warpsmith::frontend::lift {
namespace {

/// Replaces each placeholder of an operand by what `nameOf` gives for it.
std::string withOperands(std::string_view text,
                         const std::function<std::string(bool isOutput, bool isPointer, size_t number)> &nameOf) {
  std::string result;
  for (llvm::StringRef rest = text; !rest.empty();) {
    if (rest.starts_with("$$") || rest.starts_with("$w") || !rest.consume_front("$")) {
      const size_t length = rest.front() == '$' ? 2 : 1;
      result += rest.take_front(length);
      rest = rest.drop_front(length);
      continue;
    }
    const bool isOutput = rest.consume_front("o"), isPointer = rest.consume_front("*");
    size_t number = 0;
    rest.consumeInteger(10, number);
    result += nameOf(isOutput, isPointer, number);
  }
  return result;
}

} // namespace

std::string OpaqueCode::input(const ir::Expr &value, bool isPointer) {
  inputs.push_back(value);
  return concat(isPointer ? "$*" : "$", inputs.size() - 1);
}

std::string OpaqueCode::output(ir::Type type, const ir::Expr &initial) {
  outputs.push_back({type, initial});
  return concat("$o", outputs.size() - 1);
}

// A lambda makes an expression of a statement. Its names are ones that no macro of the user's has.
ir::Expr OpaqueCode::valueOf(size_t wanted) const {
  const auto nameOf = [](bool isOutput, bool, size_t number) {
    return concat(isOutput ? "warpsmith_out" : "warpsmith_in", number);
  };
  std::vector<ir::Expr> operands;
  std::vector<std::string> parameters, arguments;
  std::string locals;
  const auto pass = [&](const ir::Expr &value, const std::string &as) {
    parameters.push_back(concat(ir::spelling(value->type), " ", as));
    arguments.push_back(concat("$", operands.size()));
    operands.push_back(value);
  };
  for (size_t i = 0; i < inputs.size(); ++i) pass(inputs[i], nameOf(false, false, i));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].initial)
      pass(outputs[i].initial, nameOf(true, false, i));
    else
      locals += concat(ir::spelling(outputs[i].type), " ", nameOf(true, false, i), "; ");
  }
  return ir::call(outputs.at(wanted).type, name, operands,
                  concat("[](", join(parameters, ", "), ") { ", locals, withOperands(text, nameOf), " return ",
                         nameOf(true, false, wanted), "; }(", join(arguments, ", "), ")"));
}

std::string OpaqueCode::asStatement() const {
  return withOperands(text, [&](bool isOutput, bool isPointer, size_t number) {
    return concat(isPointer ? "$*" : "$", isOutput ? inputs.size() + number : number);
  });
}

ir::Effect OpaqueCode::asWarpEffect() const {
  OpaqueCode whole = *this;
  const Output &only = outputs.at(0);
  if (only.initial) whole.text = concat("$o0 = ", whole.input(only.initial), "; ", text);
  return {ir::EffectKind::Warp, name, ir::makeLocal("received", only.type), nullptr, whole.inputs, whole.asStatement()};
}

std::string quotedCode(std::string_view bytes) {
  std::string text;
  llvm::raw_string_ostream(text).write_escaped(bytes);
  std::string code = "\"";
  // Two question marks could start a trigraph.
  for (const char letter : text)
    code += letter == '$' ? "$$" : letter == '?' && code.back() == '?' ? "\\?" : std::string(1, letter);
  return code + "\"";
}

Reach reachOfPtx(std::string_view text) {
  static const std::set<llvm::StringRef> kComputing{
      "abs",  "add",   "and",      "bfe",       "bfi",  "bfind", "bmsk", "brev", "clz",  "cnot", "copysign", "cos",
      "cvt",  "div",   "dp2a",     "dp4a",      "ex2",  "fma",   "fns",  "lg2",  "lop3", "mad",  "mad24",    "max",
      "min",  "mov",   "mul",      "mul24",     "neg",  "not",   "or",   "popc", "prmt", "rcp",  "rem",      "rsqrt",
      "sad",  "selp",  "set",      "setp",      "shf",  "shl",   "shr",  "sin",  "slct", "sqrt", "sub",      "szext",
      "tanh", "testp", "vabsdiff", "vabsdiff4", "vadd", "vmad",  "vmax", "vmin", "vshl", "vshr", "vsub",     "xor"};
  // A register with a name may be a special one, such as %clock, or be shared with other statements. So is the carry.
  static const llvm::Regex kSharesState(R"(%+[a-zA-Z_]|\.cc\b|\.cc\.|[/:[])");
  static const llvm::Regex kNamesLane("%+lane(id|mask_..)[[:>:]]"),
      kJoinsLanes(R"(^(shfl|vote|redux|match\.a..)\.sync\.)");
  const std::string withoutLane = kNamesLane.sub("0", text);
  Reach reach = withoutLane == text ? Reach::Values : Reach::Warp;
  const llvm::StringRef whole = llvm::StringRef(withoutLane).trim();
  const bool isScoped = whole.starts_with("{") && whole.ends_with("}");
  if (kSharesState.match(whole) || whole.empty()) return Reach::Everything;
  for (llvm::StringRef statement : llvm::split(whole, ';')) {
    statement = statement.ltrim(" \t\r\n{}");
    if (statement.starts_with("@")) statement = statement.drop_until(llvm::isSpace).ltrim();
    if (statement.empty() || (isScoped && statement.starts_with(".reg"))) continue;
    if (kJoinsLanes.match(statement))
      reach = Reach::Warp;
    else if (!kComputing.contains(statement.take_while(llvm::isAlnum)))
      return Reach::Everything;
    // Without a scope of its own, a register that is no operand was declared by another statement.
    static const llvm::Regex kNamesRegister("[ \t\n,{!][a-zA-Z_]");
    if (!isScoped && kNamesRegister.match(statement)) return Reach::Everything;
  }
  return reach;
}

std::string atomicOfPtx(std::string_view text, ir::Type type) {
  static const llvm::Regex kAtomic(
      R"(^ *atom\.(add|min|max|and|or|xor)\.relaxed\.(cta|gpu|sys)\.([usbf])(32|64) +%0, *\[%1\], *%2; *$)");
  llvm::SmallVector<llvm::StringRef> parts;
  if (!kAtomic.match(text, &parts) || (parts[3] == "f") != ir::isFloat(type) || type == ir::Type::I64) return "";
  if ((parts[1] == "min" || parts[1] == "max") && (ir::isFloat(type) || (parts[3] == "s") != ir::isSigned(type)))
    return "";
  return concat("atomic", llvm::toUpper(parts[1].front()), parts[1].drop_front().str(),
                parts[2] == "cta"   ? "_block"
                : parts[2] == "sys" ? "_system"
                                    : "");
}

} // namespace warpsmith::frontend::lift
