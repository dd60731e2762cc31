#include "rewriters/emit/print/print_kernel.h"

#include "analysis/ir/walk.h"
#include "rewriters/contraction/round_sums.h"
#include "rewriters/emit/print/helpers.h"
#include "rewriters/emit/print/print_expr.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

std::string initializer(const Variable &array) {
  std::vector<std::string> values;
  for (const Scalar &value : array.initial) {
    // A static table cannot call the functions that spell infinities elsewhere.
    const double number = value.asDouble();
    if (isFloat(value.type) && std::isinf(number))
      values.emplace_back(number < 0 ? "-__builtin_huge_valf()" : "__builtin_huge_valf()");
    else
      values.push_back(isInteger(value.type) && sizeOf(value.type) < 4 ? concat(value.bits) : literal(value));
  }
  const bool allZero = std::ranges::all_of(array.initial, [](const Scalar &value) { return value.bits == 0; });
  return values.empty() ? "" : allZero ? " = {}" : " = {" + join(values, ", ") + "}";
}

class KernelPrinter {
public:
  KernelPrinter(const Kernel &kernel, const KernelStyle &style)
      : kernel_(kernel), style_(style), names_(style.naming.macros, style.naming.isInNamespace), expressions_(names_),
        changed_(changedIn(kernel.body)) {
    names_.reserve(expressions_.helperNamespace = style.naming.helperNamespace);
    forEachNode(kernel.body, [&](const Expr &node) {
      if (node->op == Op::Call) names_.reserve(node->name.substr(0, node->name.find(' ')));
      if (node->op == Op::Load && !changed_.contains(node->variable)) expressions_.constant.insert(node->variable);
    });
  }

  std::string print(const std::string &name) {
    std::vector<std::string> parameters;
    for (const Var &parameter : kernel_.parameters) {
      const std::string type =
          isMemory(parameter) ? bufferType(parameter, kernel_) : concat(spelling(parameter->type), " ");
      parameters.push_back(concat(type,
                                  style_.readOnly.contains(parameter) || parameter->isRestrict ? "__restrict__ " : "",
                                  names_.declare(parameter)));
    }
    const std::string bounds =
        kernel_.maxThreadsPerBlock > 0 ? concat("__launch_bounds__(", kernel_.maxThreadsPerBlock, ") ") : "";
    trace(kernel_.location);
    out_ << style_.specifiers << "void " << bounds << name << "(" << join(parameters, ", ") << ") {\n";
    for (const Var &memory : mentionedIn(kernel_.body)) introduce(memory);
    statements(kernel_.body);
    out_ << "}\n";
    return out_.str();
  }

private:
  void introduce(const Var &memory) {
    const bool overAligned = memory->alignment > sizeOf(memory->type);
    const std::string alignment = overAligned ? concat("__align__(", memory->alignment, ") ") : "";
    const std::string_view type = spelling(memory->type);
    switch (memory->storage) {
    case Storage::Buffer:
      if (overAligned)
        line(names_.of(memory), " = (", bufferType(memory, kernel_), ")__builtin_assume_aligned(", names_.of(memory),
             ", ", memory->alignment, ");");
      break;
    case Storage::Shared:
      if (memory->count > 0)
        return line("__shared__ ", alignment, type, " ", names_.declare(memory), "[", memory->count, "];");
      // All kernels share the name of the dynamic array, so it has one type.
      line("extern __shared__ __align__(16) unsigned char warpsmith_shared[];");
      return line(type, " *", names_.declare(memory), " = (", type, " *)warpsmith_shared;");
    case Storage::Table:
      return line(style_.tablesAreConstant ? "static __constant__ " : "static const ", alignment, type, " ",
                  names_.declare(memory), "[", memory->count, "]", initializer(*memory), ";");
    case Storage::Device:
    case Storage::Constant:
      return names_.bind(memory, style_.standsAlone ? candidateGlobalName(memory) : memory->source);
    default: break;
    }
  }

  template <typename... Parts>
  void line(const Parts &...parts) {
    out_ << std::string(2 * depth_, ' ') << concat(parts...) << '\n';
  }

  void trace(const Location &where) {
    if (style_.naming.tracesLines && where.line != 0) out_ << lineDirective(where.line, where.file);
  }

  void statements(const Block &block) {
    for (const Stmt &stmt : block) {
      trace(stmt.location.line != 0 ? stmt.location : kernel_.location);
      std::visit([&](const auto &node) { print(node); }, stmt.node);
    }
  }

  void nested(const Block &block) {
    const size_t scope = names_.openScope();
    ++depth_;
    statements(block);
    --depth_;
    names_.closeScope(scope);
  }

  void print(const Declare &declare) {
    const Variable &variable = *declare.variable;
    if (isMemory(declare.variable)) {
      const std::string alignment =
          variable.alignment > sizeOf(variable.type) ? concat("__align__(", variable.alignment, ") ") : "";
      return line(alignment, spelling(variable.type), " ", names_.declare(declare.variable), "[", variable.count, "]",
                  initializer(variable), ";");
    }
    const std::string value = declare.value ? expressions_.printConverted(declare.value) : "0";
    line(changed_.contains(declare.variable) ? "" : "const ", spelling(variable.type), " ",
         names_.declare(declare.variable), " = ", value, ";");
  }

  void assignment(const Expr &place, const Expr &value) {
    static const std::map<Op, const char *> kCompound{{Op::Add, " += "}, {Op::Sub, " -= "}, {Op::Mul, " *= "}};
    if (kCompound.contains(value->op) && same(value->operands[0], place))
      return line(expressions_.print(place), kCompound.at(value->op), expressions_.printConverted(value->operands[1]),
                  ";");
    line(expressions_.print(place), " = ", expressions_.printConverted(value), ";");
  }

  void print(const Assign &assign) { assignment(ref(assign.variable), assign.value); }
  void print(const Store &store) { assignment(store.target, store.value); }
  void print(const Break & /*unused*/) { line("break;"); }

  void print(const If &first) {
    line("if (", expressions_.print(first.condition), ") {");
    const If *branch = &first;
    nested(branch->then);
    while (branch->otherwise.size() == 1 && branch->otherwise[0].as<If>()) {
      branch = branch->otherwise[0].as<If>();
      line("} else if (", expressions_.print(branch->condition), ") {");
      nested(branch->then);
    }
    if (!branch->otherwise.empty()) {
      line("} else {");
      nested(branch->otherwise);
    }
    line("}");
  }

  void print(const For &loop) {
    if (loop.unrolling != Unrolling::CompilersChoice)
      out_ << (loop.unrolling == Unrolling::Full ? "#pragma unroll\n" : "#pragma unroll 1\n");
    const size_t scope = names_.openScope();
    const std::string counter = names_.declare(loop.counter);
    const std::string step =
        integerValue(loop.step) == 1 ? "++" + counter : concat(counter, " += ", expressions_.printConverted(loop.step));
    line("for (", spelling(loop.counter->type), " ", counter, " = ", expressions_.printConverted(loop.begin), "; ",
         expressions_.print(binary(Op::Lt, ref(loop.counter), loop.end)), "; ", step, ") {");
    nested(loop.body);
    line("}");
    names_.closeScope(scope);
  }

  void print(const While &loop) {
    line("while (", expressions_.print(loop.condition), ") {");
    nested(loop.body);
    line("}");
  }

  void print(const Effect &effect) {
    std::vector<std::string> arguments;
    if (effect.target) arguments.push_back(expressions_.printAddress(effect.target));
    for (const Expr &argument : effect.arguments) arguments.push_back(expressions_.print(argument));
    const std::string result =
        effect.result ? concat(spelling(effect.result->type), " ", names_.declare(effect.result), " = ") : "";
    line(result, names_.callee(effect.name), "(", join(arguments, ", "), ");");
  }

  void print(const Transfer &transfer) {
    std::string to = expressions_.printAddress(transfer.registers), from = expressions_.printAddress(transfer.memory);
    if (transfer.toMemory) std::swap(to, from);
    line(style_.naming.helperNamespace, "::", helperFor(transfer), "<", transfer.count, ", ", transfer.width, ">(", to,
         ", ", from, ");");
  }

  const Kernel &kernel_;
  const KernelStyle &style_;
  Names names_;
  ExprPrinter expressions_;
  VarSet changed_;
  std::ostringstream out_;
  size_t depth_ = 1;
};

} // namespace

std::string bufferType(const Var &buffer, const Kernel &kernel) {
  return concat(changedIn(kernel.body).contains(buffer) ? "" : "const ", spelling(buffer->type), " *");
}

std::string printKernelAs(const Kernel &kernel, const std::string &name, const KernelStyle &style) {
  Kernel printed = kernel;
  if (kernel.roundsSums) roundSums(printed.body);
  return KernelPrinter(printed, style).print(name);
}

} // namespace warpsmith::rewrite
