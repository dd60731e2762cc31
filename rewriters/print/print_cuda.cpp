#include "rewriters/print/print_cuda.h"

#include "analysis/ir/walk.h"
#include "rewriters/print/helpers.h"
#include "rewriters/print/print_expr.h"
#include "rewriters/print/print_kernel.h"
#include "support/text.h"

#include <algorithm>
#include <iomanip>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

std::set<std::string> deviceHelpers(const Variant &variant) {
  std::set<std::string> names;
  forEachStmt(variant.kernel.body, [&](const Stmt &stmt) {
    if (const auto *transfer = stmt.as<Transfer>()) names.insert(helperFor(*transfer));
  });
  return names;
}

std::string inNamespace(const std::set<std::string> &helpers, const std::string &name) {
  return helpers.empty()
             ? ""
             : concat("namespace ", name, " {\n", helperDefinitions(helpers), "\n} // namespace ", name, "\n");
}

class LaunchPrinter {
public:
  LaunchPrinter(const Variant &variant, const LauncherNames &launcher, const Naming &naming)
      : variant_(variant), launcher_(launcher), naming_(naming), names_(naming.macros, true),
        expressions_(names_, launcher.block, launcher.grid) {
    for (const std::string &name :
         {launcher.grid, launcher.block, launcher.sharedBytes, launcher.stream, naming.helperNamespace})
      names_.reserve(name);
    for (const std::string &name : launcher.parameters) names_.reserve(name);
    for (const HostStep &step : variant.host) bindParameters(step.value);
    for (const Expr &argument : variant.arguments) bindParameters(argument);
    for (const Expr &blocks : variant.grid) bindParameters(blocks);
    for (const TextureBinding &texture : variant.textures)
      for (const Expr &part : {ir::ref(texture.buffer), texture.width, texture.height, texture.pitch})
        bindParameters(part);
  }

  std::string print(const std::string &kernelName) {
    failures_ = {concat(launcher_.sharedBytes, " > ", variant_.sharedLimit)};
    purpose_ = variant_.host.front().purpose;
    for (const HostStep &step : variant_.host) {
      if (step.variable ? reliesOnChecks(step.value) : step.purpose != purpose_) flushChecks();
      if (step.variable) {
        out_ << "const long long " << names_.declare(step.variable) << " = " << expressions_.printConverted(step.value)
             << ";\n";
      } else {
        purpose_ = step.purpose;
        failures_.push_back(failureOf(step.value));
      }
    }
    flushChecks();
    std::vector<std::string> arguments;
    for (size_t i = 0; i < variant_.arguments.size(); ++i) arguments.push_back(argument(i));
    for (const TextureBinding &texture : variant_.textures) arguments.push_back(obtain(texture));
    out_ << kernelName << "<<<" << (variant_.keepsGeometry ? launcher_.grid : dimensions(variant_.grid)) << ", "
         << (variant_.keepsGeometry ? launcher_.block : dimensions(variant_.block)) << ", " << launcher_.sharedBytes
         << ", " << launcher_.stream << ">>>(" << join(arguments, ", ") << ");\nreturn true;\n";
    return out_.str();
  }

private:
  void bindParameters(const Expr &expr) {
    forEachNode(expr, [&](const Expr &node) {
      const Var &parameter = node->variable;
      if (!parameter || parameter->argument < 0) return;
      // It may be a long, which overloads tell from the IR's long long.
      const bool isWide = !isMemory(parameter) && isInteger(parameter->type) && sizeOf(parameter->type) == 8;
      names_.bind(parameter,
                  isWide ? concat("(", spelling(parameter->type), ")", parameter->source) : parameter->source);
    });
  }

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
    if (condition->op != Op::Call) {
      const std::string text = expressions_.print(negate(condition));
      return condition->op == Op::LogicalOr ? "(" + text + ")" : text;
    }
    std::vector<std::string> arguments;
    for (const Expr &operand : condition->operands)
      arguments.push_back(operand->variable ? names_.of(operand->variable) : expressions_.printConverted(operand));
    if (arguments.empty()) arguments = {launcher_.grid, launcher_.block};
    return concat("!", naming_.helperNamespace, "::", condition->name, "(", join(arguments, ", "), ")");
  }

  /// Prints the code that gets the object, and returns its name.
  std::string obtain(const TextureBinding &texture) {
    std::string name = names_.declare(texture.handle);
    out_ << "const cudaTextureObject_t " << name << " = " << naming_.helperNamespace << "::" << kTextureFor << "<"
         << spelling(texture.element) << ">(" << names_.of(texture.buffer);
    for (const Expr &size : {texture.width, texture.height, texture.pitch})
      out_ << ", " << expressions_.printConverted(size);
    out_ << ");\nif (" << name << " == 0) return false;\n";
    return name;
  }

  void flushChecks() {
    if (failures_.empty()) return;
    const bool isBracketed = failures_.size() == 1 && failures_[0].find(" && ") != std::string::npos;
    out_ << "// Requires that " << purpose_ << ".\nif "
         << (isBracketed ? failures_[0] : "(" + join(failures_, " || ") + ")") << " return false;\n";
    failures_.clear();
  }

  std::string argument(size_t position) const {
    const Var &parameter = variant_.kernel.parameters[position];
    if (isMemory(parameter)) return concat("(", bufferType(parameter, variant_.kernel), ")", names_.of(parameter));
    return expressions_.print(variant_.arguments[position]);
  }

  std::string dimensions(const std::array<Expr, 3> &sizes) const {
    std::vector<std::string> texts;
    for (const Expr &size : sizes) texts.push_back(expressions_.printConverted(cast(Type::U32, size)));
    while (texts.size() > 1 && texts.back() == "1") texts.pop_back();
    return "dim3(" + join(texts, ", ") + ")";
  }

  const Variant &variant_;
  const LauncherNames &launcher_;
  const Naming &naming_;
  Names names_;
  ExprPrinter expressions_;
  /// Conditions under which the launcher gives up, all for `purpose_`.
  std::vector<std::string> failures_;
  std::string purpose_;
  std::ostringstream out_;
};

} // namespace

std::string candidateGlobalName(const Var &global) { return "global_" + global->symbol; }

std::string printCandidate(const Variant &variant) {
  const KernelStyle style{.specifiers = "extern \"C\" __global__ ",
                          .readOnly = variant.readOnly,
                          .standsAlone = true,
                          .tablesAreConstant = variant.schedule.tableHome == TableHome::Constant};
  std::string text = inNamespace(deviceHelpers(variant), style.naming.helperNamespace);
  for (const Var &global : mentionedIn(variant.kernel.body)) {
    if (global->storage != Storage::Device && global->storage != Storage::Constant) continue;
    text += concat("extern \"C\" { ", global->storage == Storage::Device ? "__device__" : "__constant__", " __align__(",
                   std::max(global->alignment, sizeOf(global->type)), ") ", spelling(global->type), " ",
                   candidateGlobalName(global), "[", global->count, "]; }\n");
  }
  return text + printKernelAs(variant.kernel, "candidate", style);
}

std::string printHelpers(const std::vector<const Variant *> &variants, const Naming &naming) {
  std::set<std::string> names;
  for (const Variant *variant : variants) {
    names.merge(deviceHelpers(*variant));
    if (!variant->textures.empty()) names.insert(kTextureFor);
    for (const HostStep &step : variant->host)
      if (step.value->op == Op::Call) names.insert(step.value->name);
  }
  return inNamespace(names, naming.helperNamespace);
}

std::string printKernel(const Variant &variant, const std::string &name, const Naming &naming) {
  return printKernelAs(variant.kernel, name,
                       {.specifiers = "static __global__ ",
                        .naming = naming,
                        .readOnly = variant.readOnly,
                        .tablesAreConstant = variant.schedule.tableHome == TableHome::Constant});
}

std::string printGuardedLaunch(const Variant &variant, const std::string &kernelName, const LauncherNames &names,
                               const Naming &naming) {
  return LaunchPrinter(variant, names, naming).print(kernelName);
}

std::string lineDirective(size_t line, const std::string &file) {
  std::string name = file;
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '?');
  return concat("#line ", line, " ", std::quoted(name), "\n");
}

std::string printIr(const Kernel &kernel) { return printKernelAs(kernel, kernel.name, {.specifiers = "__global__ "}); }

} // namespace warpsmith::rewrite
