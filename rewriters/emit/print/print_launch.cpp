#include "rewriters/emit/print/print_launch.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/print/helpers.h"
#include "rewriters/emit/print/print_expr.h"
#include "rewriters/emit/print/print_kernel.h"
#include "rewriters/emit/print/tensor_helpers.h"
#include "support/text.h"

#include "rewriters/emit/print/guard_helpers.h"
#include <algorithm>
#include <iomanip>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// More, with a kernel's static arrays, may take an attribute, which the program sets on the original only.
constexpr int kMostSharedBytesPassed = 16 << 10;

class HostPrinter {
public:
  HostPrinter(const Naming &naming, const std::vector<std::string> &taken, const std::string &grid,
              const std::string &block)
      : naming_(naming), geometry_{grid, block}, names_(naming.macros, true), expressions_(names_, block, grid),
        hidesDim3_(std::ranges::count(taken, "dim3") > 0) {
    names_.reserve(naming.helperNamespace);
    for (const std::string &name : taken) names_.reserve(name);
  }

  /// For a parameter that has no name outside its struct, `text` is that struct.
  void bind(const Var &parameter, const std::string &text) {
    if (isHidden(parameter)) {
      hidden_[text][parameter->byteOffset] = parameter;
      return;
    }
    // It may be a long, which overloads tell from the IR's long long.
    const bool isWide = !isMemory(parameter) && isInteger(parameter->type) && sizeOf(parameter->type) == 8;
    names_.bind(parameter, isWide ? concat("(", spelling(parameter->type), ")", text) : text);
  }

  /// Copies each struct with hidden members into one that has the same layout, and that shows those which are needed.
  std::string revealHidden() {
    std::string text;
    for (const auto &[whole, members] : hidden_) {
      const std::string copy = names_.claim(members.begin()->second->whole->name + "_members");
      const size_t scope = names_.openScope();
      text += "struct {";
      int end = 0;
      for (const auto &[offset, member] : members) {
        const int size = sizeOf(ir::ref(member)->type);
        if (offset >= end + size) text += concat(" char ", names_.claim("unneeded"), "[", offset - end, "];");
        const std::string name = names_.claim(member->name);
        text += concat(" ", isMemory(member) ? "void *" : concat(spelling(member->type), " "), name, ";");
        names_.bind(member, concat(copy, ".", name));
        end = offset + size;
      }
      names_.closeScope(scope);
      text += concat(" } ", copy, ";\n__builtin_memcpy(&", copy, ", &", whole, ", sizeof ", copy, ");\n");
    }
    return text;
  }

  std::string turnAway(const std::string &bracketedFailure, const std::string &purpose) const {
    return concat("if ", bracketedFailure, " return ", naming_.helperNamespace, "::", kRequiresThat, "(",
                  std::quoted(purpose), ");\n");
  }

  /// `failures` are conditions under which to give up that are for `purpose`.
  std::string steps(const HostPlan &plan, std::vector<std::string> failures, std::string purpose) {
    std::string text = revealHidden();
    bool isLastBracketed = false;
    const auto flush = [&] {
      if (failures.empty()) return;
      const bool isBracketed = failures.size() == 1 && isLastBracketed;
      text += turnAway(isBracketed ? failures[0] : "(" + join(failures, " || ") + ")", purpose);
      failures.clear();
    };
    for (const HostStep &step : plan) {
      if (step.variable ? reliesOnChecks(step.value) : step.purpose != purpose) flush();
      if (step.variable) {
        const std::string name = names_.declare(step.variable);
        text += concat("const long long ", name, " = ", expressions_.printConverted(step.value), ";\n");
      } else {
        purpose = step.purpose;
        isLastBracketed = step.value->op == Op::LogicalOr;
        failures.push_back(isLastBracketed ? "(" + failureOf(step.value) + ")" : failureOf(step.value));
      }
    }
    flush();
    return text;
  }

  /// Adds the code that gets the object to `text`, and returns its name.
  std::string obtain(const TextureBinding &texture, std::string &text) {
    std::string name = names_.declare(texture.handle);
    text += concat("const cudaTextureObject_t ", name, " = ", naming_.helperNamespace, "::", kTextureFor, "<",
                   spelling(texture.element), ">(", names_.of(texture.buffer));
    for (const Expr &size : {texture.width, texture.height, texture.pitch})
      text += ", " + expressions_.printConverted(size);
    text += ");\n" + turnAway(concat("(", name, " == 0)"), "one more texture can be made");
    return name;
  }

  /// The argument for one of the kernel's parameters, of which a buffer is `buffer` on the host.
  std::string argument(const Kernel &kernel, const Var &parameter, const Var &buffer, const Expr &value) const {
    if (parameter->count > 0) return names_.of(buffer);
    return isMemory(parameter) ? concat("(", bufferType(parameter, kernel, naming_), ")", names_.of(buffer))
                               : expressions_.print(value);
  }

  std::string print(const Expr &value) const { return expressions_.print(value); }

  /// May add a declaration to `statements`.
  std::string dimensions(const std::array<Expr, 3> &sizes, std::string &statements) {
    std::vector<std::string> texts;
    for (const Expr &size : sizes) texts.push_back(expressions_.printConverted(cast(Type::U32, size)));
    while (texts.size() > 1 && texts.back() == "1") texts.pop_back();
    if (!hidesDim3_) return "dim3(" + join(texts, ", ") + ")";
    // Where a parameter hides the type, nvcc cannot compile a temporary of it, however that is spelled.
    const std::string name = names_.claim("sides");
    statements += concat("::dim3 ", name, "(", join(texts, ", "), ");\n");
    return name;
  }

private:
  /// Other definitions are safe for any values, so the checks before and after them can share a line.
  static bool reliesOnChecks(const Expr &value) {
    return anyNode(value, [](const Expr &node) {
      const bool divides = node->op == Op::Div || node->op == Op::Rem;
      if (!divides && node->op != Op::Mul) return false;
      const Expr &factor = node->operands[1];
      const bool isGeometry = factor->op == Op::Cast && isBuiltin(factor->operands[0]->op);
      return !integerValue(factor) && (divides || !isGeometry);
    });
  }

  std::string failureOf(const Expr &condition) const {
    if (condition->op != Op::Call) return expressions_.print(negate(condition));
    std::vector<std::string> arguments;
    for (const Expr &operand : condition->operands)
      arguments.push_back(operand->variable ? names_.of(operand->variable) : expressions_.printConverted(operand));
    return concat("!", naming_.helperNamespace, "::", condition->name, "(",
                  join(arguments.empty() ? geometry_ : arguments, ", "), ")");
  }

  const Naming &naming_;
  std::vector<std::string> geometry_;
  Names names_;
  ExprPrinter expressions_;
  bool hidesDim3_;
  /// By their structs and their offsets.
  std::map<std::string, std::map<int, Var>> hidden_;
};

void bindParameters(const Variant &variant, HostPrinter &printer) {
  std::vector<Expr> roots(variant.grid.begin(), variant.grid.end());
  if (!variant.schedule.keepsKernel) roots.insert(roots.end(), variant.arguments.begin(), variant.arguments.end());
  for (const HostStep &step : variant.host) roots.push_back(step.value);
  for (const TextureBinding &texture : variant.textures)
    roots.insert(roots.end(), {ir::ref(texture.buffer), texture.width, texture.height, texture.pitch});
  for (const Expr &root : roots)
    forEachNode(root, [&](const Expr &node) {
      if (node->variable && node->variable->argument >= 0)
        printer.bind(node->variable, isHidden(node->variable) ? node->variable->whole->name : node->variable->source);
    });
}

} // namespace

bool isHidden(const Var &parameter) { return parameter->source.starts_with('('); }

std::string printGuardedLaunch(const Variant &variant, const std::string &kernelName, const LauncherNames &names,
                               const Naming &naming, const std::vector<Condition> &conditions) {
  std::vector<std::string> taken = names.parameters;
  taken.insert(taken.end(), {names.grid, names.block, names.sharedBytes, names.stream, kernelName});
  HostPrinter printer(naming, taken, names.grid, names.block);
  bindParameters(variant, printer);
  std::string text = printer.steps(variant.host, {concat(names.sharedBytes, " > ", variant.sharedLimit)},
                                   variant.host.front().purpose);
  for (const auto &[test, purpose] : conditions)
    text += printer.turnAway(concat("(", test.starts_with('!') ? test.substr(1) : "!" + test, ")"), purpose);
  if (variant.tensorCores != TensorCores::None) {
    const bool isOneChip = variant.tensorCores == TensorCores::InOrder;
    text += printer.turnAway(
        concat("(!", naming.helperNamespace, "::", kHasTensorCores, "(", kernelName,
               isOneChip ? concat(", ", kSumsDoublesInOrder) : "", "))"),
        isOneChip ? concat("the device is an sm_", kSumsDoublesInOrder, ", and has code for its tensor cores")
                  : "the device runs code for sm_80 or later");
  }
  std::vector<std::string> arguments;
  std::set<const Whole *> wholes;
  if (variant.schedule.keepsKernel) arguments = names.parameters;
  for (size_t i = 0; i < variant.arguments.size() && !variant.schedule.keepsKernel; ++i) {
    const Var &parameter = variant.kernel.parameters[i];
    if (!travelsInWhole(parameter, naming))
      arguments.push_back(printer.argument(variant.kernel, parameter, parameter, variant.arguments[i]));
    else if (wholes.insert(parameter->whole.get()).second)
      arguments.push_back(parameter->whole->name);
  }
  for (const TextureBinding &texture : variant.textures) arguments.push_back(printer.obtain(texture, text));
  const auto sides = [&](const std::array<Expr, 3> &all, Op own, const std::string &name) {
    const auto isOwn = [&](int dimension) { return same(all.at(dimension), builtin(own, dimension)); };
    return isOwn(0) && isOwn(1) && isOwn(2) ? name : printer.dimensions(all, text);
  };
  const std::string grid = sides(variant.grid, Op::GridDim, names.grid);
  const std::string block = sides(variant.block, Op::BlockDim, names.block);
  return concat(text, kernelName, "<<<", grid, ", ", block, ", ", names.sharedBytes, ", ", names.stream, ">>>(",
                join(arguments, ", "), ");\nreturn true;\n");
}

CheckedLaunch printCheckedLaunch(const HostPlan &plan, std::span<const Expr> values, const GeneratedLaunch *launch,
                                 const ChainNames &names, const Naming &naming) {
  HostPrinter printer(naming, names.taken, "", "");
  for (const auto &[variable, text] : names.variables) printer.bind(variable, text);
  CheckedLaunch checked{printer.steps(plan, {}, "")};
  for (const Expr &value : values) checked.values.push_back(printer.print(value));
  for (size_t at = 0; launch && at < launch->arguments.size(); ++at) {
    const Var &variable = launch->arguments[at];
    checked.arguments.push_back(
        printer.argument(launch->kernel, launch->kernel.parameters[at], variable, ir::ref(variable)));
  }
  return checked;
}

std::string printGuardedChain(const Chain &chain, const ChainNames &names, const Naming &naming) {
  HostPrinter printer(naming, names.taken, "", "");
  for (const auto &[variable, text] : names.variables) printer.bind(variable, text);
  std::vector<std::string> failures;
  for (size_t stage = 1; stage < names.streams.size(); ++stage)
    failures.push_back(concat(names.streams[stage], " != ", names.streams[0]));
  failures.push_back(
      concat(names.sharedBytes.back(), " > ", chain.launches.back().passesSharedBytes ? kMostSharedBytesPassed : 0));
  for (const GeneratedLaunch &launch : chain.launches)
    if (launch.ownSharedBytes > 0)
      failures.push_back(concat("!", naming.helperNamespace, "::", kAllowsShared, "((const void *)", launch.kernel.name,
                                ", ", launch.ownSharedBytes, ")"));
  std::string text = printer.steps(chain.host, failures, "the launches can be made as one");
  for (size_t i = 0; i < chain.launches.size(); ++i) {
    const GeneratedLaunch &launch = chain.launches[i];
    std::vector<std::string> arguments;
    for (const Var &variable : launch.arguments)
      arguments.push_back(
          printer.argument(launch.kernel, launch.kernel.parameters[arguments.size()], variable, ir::ref(variable)));
    const std::string grid = printer.dimensions(launch.grid, text), block = printer.dimensions(launch.block, text);
    const std::string configuration = concat(
        grid, ", ", block, ", ", launch.passesSharedBytes ? names.sharedBytes.back() : concat(launch.ownSharedBytes),
        ", ", names.streams[0]);
    text += names.launchers[i].empty() ? concat(launch.kernel.name, "<<<", configuration, ">>>(")
                                       : concat(names.launchers[i], "(", configuration, ", ");
    text += join(arguments, ", ") + ");\n";
  }
  return text + "return true;\n";
}

} // namespace warpsmith::rewrite
