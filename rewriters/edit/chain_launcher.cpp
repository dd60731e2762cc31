#include "rewriters/edit/chain_launcher.h"

#include "analysis/frontend/tokens.h"
#include "rewriters/print/helpers.h"
#include "rewriters/print/print_kernel.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

const Launcher *launcherOf(const frontend::KernelSource *kernel, const std::vector<Launcher> &launchers) {
  const auto found = std::ranges::find_if(launchers, [&](const Launcher &one) { return &one.kernel() == kernel; });
  return found == launchers.end() ? nullptr : &*found;
}

/// `text` with `prefix` before its first use of the name.
std::string qualified(std::string text, const std::string &name, const std::string &prefix) {
  for (const frontend::Span &token : frontend::tokensOf(text))
    if (text.substr(token.begin, token.end - token.begin) == name) return text.insert(token.begin, prefix);
  return text;
}

std::string valuesOf(const ChainLauncher::Link &link, const std::string &prefix) {
  std::vector<std::string> values;
  for (const frontend::Parameter &parameter : link.signature.parameters()) values.push_back(prefix + parameter.name);
  return join(values, ", ");
}

} // namespace

frontend::KernelSource sourceOf(const GeneratedLaunch &launch, const Chain &chain,
                                const frontend::LaunchSequence &sequence, const frontend::SourceFile &source) {
  const ir::Kernel &kernel = launch.kernel;
  frontend::KernelSource generated{
      .name = kernel.name, .displayName = kernel.name, .location = kernel.location, .lifted = kernel};
  frontend::KernelDeclaration &declaration = generated.declaration;
  for (size_t stage = 0; stage < chain.stages.size(); ++stage) {
    const frontend::KernelDeclaration &own =
        source.kernels.at(sequence.launches.at(chain.first + stage).site.kernel).declaration;
    declaration.scope = own.scope;
    declaration.declaredAt = declaration.definedAt = std::max(declaration.definedAt, own.definedAt);
  }
  for (const ir::Var &parameter : kernel.parameters)
    declaration.parameters.push_back({parameter->name, ir::isMemory(parameter)
                                                           ? bufferType(parameter, kernel)
                                                           : concat(spelling(parameter->type), " ")});
  return generated;
}

ChainLauncher::ChainLauncher(const ChainEdit &edit, const frontend::SourceFile &source,
                             const std::vector<Launcher> &launchers, NamePool &pool, const Naming &naming)
    : edit_(&edit), launchers_(&launchers), naming_(naming),
      className_(pool.take(edit.kernels.front()->name + "_chain")),
      objectName_(pool.take(edit.chain->stepping ? "time_steps" : "chain")) {
  NamePool members = pool;
  for (size_t stage = 0; stage < edit.chain->stages.size(); ++stage) {
    const frontend::SequenceLaunch &launch = edit.sequence->launches.at(edit.chain->first + stage);
    const frontend::KernelSource &kernel = source.kernels.at(launch.site.kernel);
    links_.push_back({&kernel, &launch, Signature(kernel, kernel.declaration.parameters, naming),
                      members.take("add_" + kernel.name), members.take(kernel.name + "_launch"),
                      members.take(edit.chain->stepping ? "held" : concat("stage", stage + 1)),
                      launcherOf(&kernel, launchers)});
  }
  naming_.isInNamespace = !scope().empty();
}

bool ChainLauncher::generates(const frontend::KernelSource &kernel) const {
  return std::ranges::count(edit_->kernels, &kernel) > 0;
}

size_t ChainLauncher::declaredAt() const {
  size_t place = 0;
  for (const Link &link : links_) place = std::max(place, link.kernel->declaration.declaredAt);
  return place;
}

size_t ChainLauncher::definedAt() const { return edit_->kernels.front()->declaration.definedAt; }

std::string ChainLauncher::printKernels() const {
  std::vector<std::string> texts;
  for (const GeneratedLaunch &launch : edit_->chain->launches) {
    std::vector<std::string> names;
    for (size_t stage = launch.begin; stage < launch.end; ++stage) names.push_back(links_[stage].kernel->displayName);
    if (const auto &stepping = edit_->chain->stepping)
      names.front() += concat(", ", stepping->march.steps, " times over");
    const auto packs = launch.applied.find(Rewrite::Pack);
    texts.push_back(
        comment(concat("warpsmith: does the work of ", join(names, ", then "),
                       packs == launch.applied.end() ? "" : ", with " + packs->second)) +
        printKernelAs(launch.kernel, launch.kernel.name, {.specifiers = "static __global__ ", .naming = naming_}));
  }
  return join(texts, "\n");
}

std::string ChainLauncher::printRecord(const Link &link) const {
  std::string text = "dim3 launch_grid, launch_block;\nsize_t launch_shared;\ncudaStream_t launch_stream;\n";
  for (const frontend::Parameter &parameter : link.signature.parameters()) {
    // A member may not share its name with a type that its struct names without a scope.
    if (parameter.name == "dim3") text.insert(0, "::");
    text += concat(parameter.typeBefore, parameter.name, parameter.typeAfter, ";\n");
  }
  const std::optional<Stepping> &stepping = edit_->chain->stepping;
  return concat("struct ", link.record, " {\n", text, "};\n", naming_.helperNamespace, "::", kHeldLaunch, "<",
                link.record, "> ", link.member, stepping ? concat("[", stepping->march.steps + 1, "]") : "", ";\n");
}

std::string ChainLauncher::printSiteMethod(size_t stage) const {
  const Link &link = links_[stage];
  const std::string holds = concat("this->", link.member, ".hold({", link.signature.forward(), "})");
  const std::string head = concat("void ", link.method, "(", link.signature.declare(true), ") {\n");
  if (stage + 1 < links_.size())
    return concat(head, "if (!", holds, " || ", link.signature.names().sharedBytes,
                  " != 0) this->launch_apart();\n}\n");
  std::string text = concat(head, "if (", holds);
  std::vector<std::string> flags;
  for (const Link &each : links_) flags.push_back(concat("this->", each.member, ".waits"));
  for (size_t earlier = 0; earlier < stage; ++earlier) text += " && " + flags[earlier];
  return concat(text, " && this->launch_together()) {\n", join(flags, " = "), " = false;\nthis->wait_for(",
                link.signature.names().stream, ");\n}\nthis->launch_apart();\n}\n");
}

std::string ChainLauncher::printClass() const {
  if (edit_->chain->stepping) return printStepClass();
  std::string text = comment(edit_->headline);
  for (const auto &[buffer, name] : edit_->chain->unobserved)
    text += comment(name + " no longer gets its contents: nothing but these launches could see them.");
  text +=
      concat("namespace {\nclass ", className_, " {\npublic:\n",
             "// `synchronizes` says that the program waited for the GPU between the launches.\nexplicit ", className_,
             "(bool synchronizes = false) : synchronizes_(synchronizes) {}\n~", className_, "() { launch_apart(); }\n");
  for (size_t stage = 0; stage < links_.size(); ++stage) text += "\n" + printSiteMethod(stage);
  text += "\nprivate:\nbool launch_together();\nvoid launch_apart();\n"
          "void wait_for(cudaStream_t waited_for) const {\nif (synchronizes_) cudaStreamSynchronize(waited_for);\n}\n\n"
          "bool synchronizes_;\n";
  for (const Link &link : links_) text += printRecord(link);
  return text + "};\n} // namespace\n";
}

ChainNames ChainLauncher::namesForChecks() const {
  ChainNames names;
  for (size_t stage = 0; stage < links_.size(); ++stage) {
    const Link &link = links_[stage];
    const StageVariables &variables = edit_->chain->stages[stage];
    const std::string prefix = link.member + (edit_->chain->stepping ? "[0].call." : ".call.");
    for (size_t dimension = 0; dimension < 3; ++dimension) {
      names.variables[variables.grid.at(dimension)] = concat(prefix, "launch_grid.", "xyz"[dimension]);
      names.variables[variables.block.at(dimension)] = concat(prefix, "launch_block.", "xyz"[dimension]);
    }
    for (const auto &[own, shared] : variables.parameters) names.variables[shared] = valueIn(prefix, link, own);
    names.taken.push_back(link.member);
    names.sharedBytes.push_back(prefix + "launch_shared");
    names.streams.push_back(prefix + "launch_stream");
  }
  for (const frontend::KernelSource *kernel : edit_->kernels) {
    const Launcher *launcher = launcherOf(kernel, *launchers_);
    names.launchers.push_back(launcher ? launcher->name : "");
    names.taken.push_back(launcher ? launcher->name : kernel->name);
  }
  return names;
}

std::string ChainLauncher::valueIn(const std::string &record, const Link &link, const ir::Var &parameter) {
  return qualified(parameter->source, link.signature.parameters().at(parameter->argument).name, record);
}

std::string ChainLauncher::printLaunchApart(const Link &link, const std::string &held) {
  const std::string prefix = held + ".call.";
  const std::string configuration =
      concat(prefix, "launch_grid, ", prefix, "launch_block, ", prefix, "launch_shared, ", prefix, "launch_stream");
  return concat(link.launcher ? concat(link.launcher->name, "(", configuration, ", ")
                              : concat(link.kernel->name, link.kernel->declaration.templateArguments, "<<<",
                                       configuration, ">>>("),
                valuesOf(link, prefix), ");\n");
}

std::string ChainLauncher::printMethods() const {
  std::string text = concat("bool ", className_, "::launch_together() {\n",
                            printGuardedChain(*edit_->chain, namesForChecks(), naming_), "}\n\n");
  if (edit_->chain->stepping) return text + printStepMethods();
  text += concat("void ", className_, "::launch_apart() {\n");
  for (const Link &link : links_)
    text += concat("if (", link.member, ".take()) {\n", printLaunchApart(link, link.member),
                   &link == &links_.back() ? "" : concat("wait_for(", link.member, ".call.launch_stream);\n"), "}\n");
  return text + "}\n";
}

std::string ChainLauncher::printObject() const {
  const bool waits = std::any_of(links_.begin() + (edit_->chain->stepping ? 0 : 1), links_.end(),
                                 [](const Link &link) { return link.launch->followsWait; });
  return concat(" ", objectName_, waits ? "(true)" : "", ";");
}

} // namespace warpsmith::rewrite
