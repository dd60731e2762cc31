#include "rewriters/emit/edit/launcher.h"

#include "analysis/frontend/tokens.h"
#include "rewriters/emit/edit/loop_launcher.h"
#include "support/text.h"

#include <algorithm>
#include <iomanip>
#include <llvm/ADT/STLExtras.h>

namespace warpsmith::rewrite {
namespace {

using frontend::Parameter;

std::string declaration(const Parameter &parameter, const std::string &name) {
  return parameter.typeBefore + (parameter.isPack ? "..." : "") + name + parameter.typeAfter;
}

/// `text` with `prefix` before its first use of the name.
std::string qualified(std::string text, const std::string &name, const std::string &prefix) {
  for (const frontend::Span &token : frontend::tokensOf(text))
    if (text.substr(token.begin, token.end - token.begin) == name) return text.insert(token.begin, prefix);
  return text;
}

std::string argumentList(const std::vector<Parameter> &parameters) {
  std::vector<std::string> arguments;
  arguments.reserve(parameters.size());
  for (const Parameter &parameter : parameters) arguments.push_back(parameter.name + (parameter.isPack ? "..." : ""));
  return join(arguments, ", ");
}

bool isUsed(const Launcher &launcher) {
  // A generated kernel has no symbol yet, and its chain launches it.
  return launcher.kernel().symbol.empty() ||
         std::ranges::any_of(launcher.kernel().sites, [](const frontend::LaunchSite &site) { return site.isEdited(); });
}

bool isForeign(const Launcher &launcher) { return !std::holds_alternative<ir::Kernel>(launcher.kernel().lifted); }

bool isExported(const frontend::KernelSource &kernel) {
  return kernel.declaration.isExternal && (kernel.sites.empty() || kernel.declaration.isInHeader);
}

/// Files find it by this name, so it cannot give way to another.
std::string exportedHead(const Launcher &launcher) {
  return concat("void warpsmith_launch_", launcher.kernel().name, "(", launcher.signature.declare(false), ")");
}

std::string printForwarding(const Launcher &launcher) {
  return concat("void (*const warpsmith_optimized)(", launcher.signature.declareFor(""), ") = warpsmith_launch_",
                launcher.kernel().name, ";\nif (warpsmith_optimized) return warpsmith_optimized(",
                launcher.signature.forward(), ");\n");
}

/// Whether the later one's code comes right after the other's, in a scope that may have templates.
bool mayShareKernels(const Launcher &earlier, const Launcher &later) {
  const frontend::KernelSource &first = earlier.kernel(), &second = later.kernel();
  if (std::ranges::count(first.declaration.scope, "extern \"C\"", &frontend::Scope::opening) > 0) return false;
  return &earlier == &later || (!first.symbol.empty() && !second.symbol.empty() && first.name == second.name &&
                                first.declaration.scope == second.declaration.scope &&
                                first.declaration.definedAt == second.declaration.definedAt);
}

std::string printVariant(const Launcher &launcher, size_t index, Naming naming) {
  naming.isInNamespace = !launcher.kernel().declaration.scope.empty();
  const KernelEdit &edit = *launcher.edit;
  const Variant &variant = edit.variants[index];
  const std::string kernelName = variant.schedule.keepsKernel
                                     ? launcher.signature.kernelName() + launcher.kernel().declaration.templateArguments
                                     : launcher.kernelNames[index].spelled();
  const std::string body =
      printGuardedLaunch(variant, kernelName, launcher.signature.names(), naming, launcher.conditions);
  return concat(index < edit.headlines.size() ? comment(edit.headlines[index]) : "", launcher.kernelTexts[index],
                "static bool ", launcher.attemptNames[index], "(", launcher.signature.declareFor(body), ") {\n", body,
                "}\n\n");
}

} // namespace

Signature::Signature(const frontend::KernelSource &kernel, std::vector<Parameter> parameters, const Naming &naming)
    : kernelName_(kernel.name), parameters_(std::move(parameters)) {
  NamePool locals(naming.macros);
  locals.avoid({kernel.name});
  locals.avoid(frontend::identifiersIn(kernel.declaration.templateArguments));
  if (kernel.declaration.pattern) locals.avoid(frontend::identifiersIn(kernel.declaration.pattern->header));
  for (const Parameter &parameter : parameters_)
    locals.avoid(frontend::identifiersIn(declaration(parameter, parameter.name) + " " + parameter.defaultArgument));
  names_ = {locals.take("grid"), locals.take("block"), locals.take("shared"), locals.take("stream")};
  for (Parameter &parameter : parameters_) {
    if (parameter.name.empty()) parameter.name = locals.take("unnamed");
    names_.parameters.push_back(parameter.name);
    if (parameter.name == kernel.name) kernelName_ = qualifierOf(kernel.declaration.scope) + kernel.name;
  }
}

std::vector<Parameter> Signature::all() const {
  std::vector<Parameter> list{{names_.grid, "dim3 "},
                              {names_.block, "dim3 "},
                              {names_.sharedBytes, "size_t "},
                              {names_.stream, "cudaStream_t "}};
  list.insert(list.end(), parameters_.begin(), parameters_.end());
  return list;
}

std::string Signature::declare(bool withDefaults) const {
  std::vector<std::string> parts;
  for (const Parameter &parameter : all()) {
    parts.push_back(declaration(parameter, parameter.name));
    if (withDefaults && !parameter.defaultArgument.empty()) parts.back() += " = " + parameter.defaultArgument;
  }
  return join(parts, ", ");
}

std::string Signature::declareFor(const std::string &body) const {
  const std::set<std::string> used = frontend::identifiersIn(body);
  std::vector<std::string> parts;
  for (const Parameter &parameter : all())
    parts.push_back(
        declaration(parameter, used.contains(parameter.name) ? parameter.name : " /*" + parameter.name + "*/"));
  return join(parts, ", ");
}

std::string Signature::forward() const { return argumentList(all()); }

std::string Signature::launchOriginal(const std::string &templateArguments) const {
  return concat(kernelName_, templateArguments, "<<<", names_.grid, ", ", names_.block, ", ", names_.sharedBytes, ", ",
                names_.stream, ">>>(", argumentList(parameters_), ");\n");
}

std::string Signature::pointerToOriginal(const std::string &templateArguments) const {
  std::vector<std::string> types;
  for (const Parameter &parameter : parameters_) types.push_back(concat("decltype(", parameter.name, ")"));
  return concat("void (*)(", join(types, ", "), "), ", kernelName_, templateArguments, " ");
}

std::string valueIn(const std::string &record, const Signature &signature, const ir::Var &parameter) {
  const std::string &name = signature.parameters().at(parameter->argument).name;
  return qualified(isHidden(parameter) ? name : parameter->source, name, record);
}

Launcher::Launcher(const KernelEdit &edit, NamePool &pool, const Naming &naming)
    : edit(&edit), signature(*edit.kernel, edit.kernel->declaration.parameters, naming),
      name(pool.take("launch_" + edit.kernel->name)) {
  for (const Variant &variant : edit.variants) {
    const std::string &own = edit.kernel->name;
    kernelNames.push_back({variant.schedule.keepsKernel ? own : pool.take(own + "_fast")});
    attemptNames.push_back(
        pool.take("try_" + (variant.schedule.keepsKernel ? own + "_regrouped" : kernelNames.back().identifier)));
  }
}

void printKernels(std::vector<Launcher> &launchers, Naming naming) {
  struct Group {
    KernelFamily family;
    std::vector<std::pair<Launcher *, size_t>> variants;
  };
  std::vector<Group> groups;
  for (Launcher &launcher : launchers) {
    naming.isInNamespace = !launcher.kernel().declaration.scope.empty();
    launcher.kernelTexts.resize(launcher.kernelNames.size());
    for (size_t index = 0; index < launcher.kernelNames.size(); ++index) {
      const Variant &variant = launcher.edit->variants[index];
      if (variant.schedule.keepsKernel) continue;
      const auto printedAs = [&](const std::string &name) {
        KernelFamily::Member member{printKernel(variant, name, naming)};
        for (const auto &[parameter, value] : variant.specialized) member.fixed[parameter->name] = value.bits;
        return member;
      };
      auto home = std::ranges::find_if(groups, [&](Group &group) {
        return mayShareKernels(*group.variants.front().first, launcher) &&
               group.family.admit(printedAs(group.family.identifier()));
      });
      const std::string &own = launcher.kernelNames[index].identifier;
      (home != groups.end() ? *home : groups.emplace_back(Group{{own, naming.helperNamespace, printedAs(own)}}))
          .variants.emplace_back(&launcher, index);
    }
  }
  for (const auto &[family, variants] : groups) {
    for (const auto [member, variant] : llvm::enumerate(variants))
      variant.first->kernelNames[variant.second] = family.nameOf(member);
    variants.front().first->kernelTexts[variants.front().second] = family.definition(naming.macros) + "\n\n";
  }
}

std::string printOuterPrototype(const Launcher &launcher) {
  const frontend::KernelSource &kernel = launcher.kernel();
  if (isForeign(launcher) || kernel.symbol.empty()) return "";
  if (isExported(kernel)) return exportedHead(launcher);
  return kernel.sites.empty() ? concat("static void ", launcher.name, "(", launcher.signature.declare(true), ")") : "";
}

std::string printPrototype(const Launcher &launcher) {
  return concat("static void ", launcher.name, "(", launcher.signature.declare(true), ");\n");
}

std::string printDefinitions(const Launcher &launcher, bool hasPrototype, const Naming &naming) {
  std::string text;
  for (size_t i = 0; i < launcher.kernelNames.size(); ++i) text += printVariant(launcher, i, naming);
  if (isForeign(launcher))
    text += concat(comment("warpsmith: defined if the file with " + launcher.kernel().name + " is optimized too"),
                   "__attribute__((weak)) ", exportedHead(launcher), ";\n\n");
  const bool queues = !launcher.useName.empty();
  if (queues) text += printQueueDeclarations(launcher, naming);
  text += concat(isUsed(launcher) || isExported(launcher.kernel()) ? "" : "[[maybe_unused]] ", "static void ",
                 launcher.name, "(", launcher.signature.declare(!hasPrototype), ") {\n");
  if (queues) text += printQueuing(launcher, naming);
  for (const std::string &attempt : launcher.attemptNames)
    text += concat("if (", attempt, "(", launcher.signature.forward(), ")) return;\n");
  if (launcher.explains())
    text += concat("static bool warpsmith_is_told;\n", naming.helperNamespace, "::", kExplain, "(&warpsmith_is_told, ",
                   std::quoted(launcher.kernel().displayName), ", ", launcher.signature.names().grid, ", ",
                   launcher.signature.names().block, ");\n");
  if (isForeign(launcher)) text += printForwarding(launcher);
  text += launcher.signature.launchOriginal(launcher.kernel().declaration.templateArguments) + "}\n";
  if (queues) text += printQueuedUse(launcher, naming);
  if (isForeign(launcher) || !isExported(launcher.kernel())) return text;
  return concat(text, "\n// For launches in other files.\n", exportedHead(launcher), " {\n", launcher.name, "(",
                launcher.signature.forward(), ");\n}\n");
}

std::string printGenericLauncher(const frontend::KernelSource &kernel, const frontend::KernelTemplate &pattern,
                                 const std::string &name, const Naming &naming) {
  const Signature signature(kernel, pattern.parameters, naming);
  return concat(
      comment("warpsmith: launches any instantiation of " + kernel.name + "; the optimized ones are specialized"),
      pattern.header, "\nstatic void ", name, "(", signature.declare(true), ") {\n",
      signature.launchOriginal(pattern.arguments), "}\n");
}

std::string printSpecialization(const Launcher &launcher, const std::string &genericName) {
  return concat("template <>\nvoid ", genericName, launcher.kernel().declaration.templateArguments, "(",
                launcher.signature.declare(false), ") {\n", launcher.name, "(", launcher.signature.forward(),
                ");\n}\n");
}

TwoStepHelper makeTwoStepHelper(const Naming &naming) {
  std::string text = R"(// Holds a launch's configuration, so that it is evaluated before the kernel's arguments.
template <typename... $Parameters>
struct $Configured {
  void (*$launcher)(dim3, dim3, size_t, cudaStream_t, $Parameters...);
  dim3 $grid, $block;
  size_t $shared;
  cudaStream_t $stream;

  void $run($Parameters... $arguments) const { $launcher($grid, $block, $shared, $stream, $arguments...); }
};

template <typename... $Parameters>
$Configured<$Parameters...> $configure(void (*$launcher)(dim3, dim3, size_t, cudaStream_t, $Parameters...),
    dim3 $grid, dim3 $block, size_t $shared = 0, cudaStream_t $stream = 0) {
  return {$launcher, $grid, $block, $shared, $stream};
}
)";
  NamePool pool(naming.macros);
  const std::map<std::string, std::string> names = pool.fillIn(text);
  return {naming.helperNamespace + "::" + names.at("configure"), names.at("run"),
          concat("namespace ", naming.helperNamespace, " {\n", text, "}\n")};
}

std::string comment(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  text.erase(text.find_last_not_of(" \\") + 1);
  return "// " + text + "\n";
}

std::string qualifierOf(const std::vector<frontend::Scope> &scope) {
  std::string qualifier = "::";
  for (const frontend::Scope &space : scope)
    if (!space.name.empty()) qualifier += space.name + "::";
  return qualifier;
}

} // namespace warpsmith::rewrite
