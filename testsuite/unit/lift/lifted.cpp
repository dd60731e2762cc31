#include "testsuite/unit/lift/lifted.h"

#include "analysis/frontend/parse.h"
#include "support/files.h"
#include "support/text.h"

namespace warpsmith::test {

using namespace ir;

namespace {

const frontend::Toolchain &toolchain() {
  static const frontend::Toolchain found = frontend::makeToolchain({"--expt-relaxed-constexpr"}, "sm_90");
  return found;
}

std::string nameOf(Type type) {
  if (type == Type::Bool) return "bool";
  return concat(isFloat(type) ? "f" : isSigned(type) ? "i" : "u", 8 * sizeOf(type));
}

std::string listOf(const std::vector<Expr> &expressions) {
  std::vector<std::string> parts;
  parts.reserve(expressions.size());
  for (const Expr &expr : expressions) parts.push_back(outline(expr));
  return join(parts, ", ");
}

std::string operand(const Expr &expr) {
  const bool infix = expr->op >= Op::Add && expr->op <= Op::Select && expr->op != Op::Min && expr->op != Op::Max;
  return infix ? "(" + outline(expr) + ")" : outline(expr);
}

std::string outlineStatement(const Stmt &stmt) {
  if (const auto *declare = stmt.as<Declare>()) {
    const Variable &variable = *declare->variable;
    return concat(nameOf(variable.type), " ", variable.name, variable.count ? concat("[", variable.count, "]") : "",
                  declare->value ? " = " + outline(declare->value) : "", ";");
  }
  if (const auto *assign = stmt.as<Assign>()) return concat(assign->variable->name, " = ", outline(assign->value), ";");
  if (const auto *store = stmt.as<Store>()) return concat(outline(store->target), " = ", outline(store->value), ";");
  if (const auto *branch = stmt.as<If>())
    return concat("if ", outline(branch->condition), " { ", outline(branch->then), " }",
                  branch->otherwise.empty() ? "" : " else { " + outline(branch->otherwise) + " }");
  if (const auto *loop = stmt.as<For>())
    return concat("for ", nameOf(loop->counter->type), " ", loop->counter->name, " in (",
                  listOf({loop->begin, loop->end, loop->step}), ") { ", outline(loop->body), " }");
  if (const auto *loop = stmt.as<While>())
    return concat("while ", outline(loop->condition), " { ", outline(loop->body), " }");
  const auto *effect = stmt.as<Effect>();
  if (!effect) return "break;";
  return concat(effect->result ? effect->result->name + " = " : "", effect->name, "(",
                effect->target ? "&" + outline(effect->target) + ", " : "", listOf(effect->arguments), ");");
}

} // namespace

const frontend::SourceFile &parsedFixture(const std::string &fileName) {
  static std::map<std::string, frontend::SourceFile> parsed;
  if (!parsed.contains(fileName))
    parsed[fileName] =
        frontend::parseSource(WARPSMITH_SOURCE_ROOT "/testsuite/unit/lift/kernels/" + fileName, toolchain());
  return parsed.at(fileName);
}

frontend::SourceFile parsedText(const std::string &text) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "kernels.cu", text);
  return frontend::parseSource(folder.path() / "kernels.cu", toolchain());
}

const Kernel &liftedKernel(const frontend::SourceFile &file, const std::string &name) {
  for (const frontend::KernelSource &kernel : file.kernels) {
    if (kernel.name != name) continue;
    if (const auto *reason = std::get_if<Reason>(&kernel.lifted))
      throw Error(concat(reason->location.text(), ": ", reason->text));
    return std::get<Kernel>(kernel.lifted);
  }
  throw Error("no kernel is named " + name);
}

std::string outline(const Expr &expr) {
  static const std::map<Op, std::string> symbols{
      {Op::Neg, "-"}, {Op::BitNot, "~"},      {Op::Not, "!"},       {Op::Add, "+"},  {Op::Sub, "-"}, {Op::Mul, "*"},
      {Op::Div, "/"}, {Op::Rem, "%"},         {Op::Shl, "<<"},      {Op::Shr, ">>"}, {Op::And, "&"}, {Op::Or, "|"},
      {Op::Xor, "^"}, {Op::Lt, "<"},          {Op::Le, "<="},       {Op::Gt, ">"},   {Op::Ge, ">="}, {Op::Eq, "=="},
      {Op::Ne, "!="}, {Op::LogicalAnd, "&&"}, {Op::LogicalOr, "||"}};
  static const std::map<Op, std::string> names{
      {Op::ThreadIdx, "thread"}, {Op::BlockIdx, "block"}, {Op::BlockDim, "threads"}, {Op::GridDim, "blocks"},
      {Op::Min, "Min"},          {Op::Max, "Max"},        {Op::Fma, "Fma"},          {Op::RoundedMul, "RoundedMul"}};
  const std::vector<Expr> &operands = expr->operands;
  switch (expr->op) {
  case Op::Constant: return isFloat(expr->type) ? concat(expr->value.asDouble()) : concat(expr->value.bits);
  case Op::Variable: return expr->variable->name;
  case Op::Cast: return concat(nameOf(expr->type), "(", outline(operands[0]), ")");
  case Op::Call: return concat(expr->name, "(", listOf(operands), ")");
  case Op::Select: return concat(operand(operands[0]), " ? ", operand(operands[1]), " : ", operand(operands[2]));
  case Op::Load: {
    const bool plain = expr->type == expr->variable->type && expr->unit == sizeOf(expr->type);
    return concat(expr->variable->name, "[", outline(operands[0]),
                  plain ? "" : concat(" by ", expr->unit, " as ", nameOf(expr->type)), "]");
  }
  default: break;
  }
  if (isBuiltin(expr->op)) return concat(names.at(expr->op), ".", "xyz"[expr->dimension]);
  if (names.contains(expr->op)) return concat(names.at(expr->op), "(", listOf(operands), ")");
  if (operands.size() == 1) return symbols.at(expr->op) + operand(operands[0]);
  return concat(operand(operands[0]), " ", symbols.at(expr->op), " ", operand(operands[1]));
}

std::string outline(const Block &block) {
  std::vector<std::string> parts;
  parts.reserve(block.size());
  for (const Stmt &stmt : block) parts.push_back(outlineStatement(stmt));
  return join(parts, " ");
}

} // namespace warpsmith::test
