#include "rewriters/emit/edit/chain_launcher.h"

#include "rewriters/emit/print/helpers.h"
#include "rewriters/emit/print/print_kernel.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

const Launcher *launcherOf(const frontend::KernelSource *kernel, const std::vector<Launcher> &launchers) {
  const auto found = std::ranges::find_if(launchers, [&](const Launcher &one) { return &one.kernel() == kernel; });
  return found == launchers.end() ? nullptr : &*found;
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
    declaration.parameters.push_back(
        {parameter->name,
         ir::isMemory(parameter)
             ? bufferType(parameter, kernel, {.macros = source.macros, .isInNamespace = !declaration.scope.empty()})
             : concat(spelling(parameter->type), " ")});
  return generated;
}

ChainLauncher::ChainLauncher(const ChainEdit &edit, const frontend::SourceFile &source,
                             const std::vector<Launcher> &launchers, Guards &guards, NamePool &pool,
                             const Naming &naming)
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
  for (size_t stage = 0; stage < links_.size(); ++stage) links_[stage].conditions = conditionsToHold(stage, guards);
  naming_.isInNamespace = !scope().empty();
}

bool ChainLauncher::waitsUpTo(size_t stage) const {
  const auto first = links_.begin() + (edit_->chain->stepping ? 0 : 1);
  return std::any_of(first, links_.begin() + static_cast<ptrdiff_t>(stage) + 1,
                     [](const Link &link) { return link.launch->followsWait; });
}

std::set<std::string> ChainLauncher::helpers() const {
  std::set<std::string> names{kHeldLaunch, kAcceptsBlock};
  if (edit_->chain->stepping) names.insert(kSameBits);
  if (edit_->chain->launches.front().ownSharedBytes > 0) names.insert(kAllowsShared);
  if (waitsUpTo(links_.size() - 1)) names.insert(kIsCapturing);
  if (waitsUpTo(links_.size() - 1) && links_.back().launch->settling == frontend::Settling::ByCopy)
    names.insert(kCopiesWaitFor);
  return names;
}

/// The program expects a launch's error at once, and it is not looked at on the paths that handle errors.
std::vector<std::string> ChainLauncher::conditionsToHold(size_t stage, Guards &guards) const {
  const Link &link = links_[stage];
  const LauncherNames &names = link.signature.names();
  const std::string space = naming_.helperNamespace + "::";
  const bool isLoop = edit_->chain->stepping.has_value();
  std::vector<std::string> conditions;
  const auto add = [&](const std::string &condition) {
    if (std::ranges::count(conditions, condition) == 0) conditions.push_back(condition);
  };
  if (stage == 0) {
    add(concat(space, kMayPutOff, "()"));
  } else {
    add(concat("this->", links_[stage - 1].member, ".waits"));
    add(concat(names.stream, " == this->", links_[0].member, ".call.launch_stream"));
  }
  add("cudaPeekAtLastError() == cudaSuccess");
  if (stage + 1 < links_.size() || isLoop) add(names.sharedBytes + " == 0");
  if (stage + 1 < links_.size() && links_[stage + 1].launch->followsDefaultFill) add(names.stream + " == 0");
  add(concat(space, kValidGeometry, "(", names.grid, ", ", names.block, ")"));
  if (const int most = link.kernel->ir()->maxThreadsPerBlock; most > 0)
    add(concat(names.block, ".x * ", names.block, ".y * ", names.block, ".z <= ", most));
  add(concat(space, kAcceptsBlock, "<", link.signature.pointerToOriginal(link.kernel->declaration.templateArguments),
             ">(", names.block, ")"));
  for (const Condition &condition : guards.conditionsFor(*link.kernel, link.signature))
    if (stage == 0 || condition.test.find(kIsCapturing) == std::string::npos) add(condition.test);
  if (stage == 0 && waitsUpTo(links_.size() - 1)) add(concat("!", space, kIsCapturing, "(", names.stream, ")"));
  return conditions;
}

std::string ChainLauncher::printOwedWait(const std::string &stream) const {
  const frontend::Settling settling = links_.back().launch->settling;
  if (!waitsUpTo(links_.size() - 1) || settling == frontend::Settling::ByWait) return "";
  return concat("// The program has waited for launches that were not made yet.\n",
                settling == frontend::Settling::ByCopy
                    ? concat("if (!", naming_.helperNamespace, "::", kCopiesWaitFor, "(", stream, ")) ")
                    : "",
                "cudaStreamSynchronize(", stream, ");\n");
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
  const std::string holds = concat("this->", link.member, ".hold({", link.signature.forward(), "});\n");
  std::string text =
      concat("void ", link.method, "(", link.signature.declare(true), ") {\nif (!(", join(link.conditions, " && "),
             ")) {\n", stage == 0 ? "" : concat("this->flush(", waitsUpTo(stage) ? "true" : "", ");\n"), holds,
             "return this->flush();\n}\n", holds);
  if (stage + 1 == links_.size())
    text += "if (!this->launch_together()) this->flush();\n" + printOwedWait(link.signature.names().stream);
  return text + "}\n";
}

std::string ChainLauncher::printClass() const {
  if (edit_->chain->stepping) return printStepClass();
  std::string text = comment(edit_->headline);
  for (const auto &[buffer, name] : edit_->chain->unobserved)
    text += comment(name + " no longer gets its contents: nothing but these launches could see them.");
  text += concat("namespace {\nclass ", className_, " {\npublic:");
  for (size_t stage = 0; stage < links_.size(); ++stage) text += "\n" + printSiteMethod(stage);
  text += "\n// Makes the launches that are held, one by one. `has_waited` says that the program has waited for them.\n"
          "void flush(bool has_waited = false);\n";
  const auto checksResult = [](const Link &link) {
    return std::ranges::count(link.launch->interceptions, frontend::Interception::Kind::CheckResult,
                              &frontend::Interception::kind) > 0;
  };
  if (std::any_of(links_.begin() + 1, links_.end(), checksResult))
    text += "cudaError_t passed(cudaError_t status, bool has_waited = false) {\nif (status != cudaSuccess) "
            "flush(has_waited);\nreturn status;\n}\n";
  text += "\nprivate:\nbool launch_together();\n\n";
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
    for (const auto &[own, shared] : variables.parameters)
      names.variables[shared] = valueIn(prefix, link.signature, own);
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
  text += concat("void ", className_, "::flush(bool has_waited) {\nhas_waited = has_waited && ", links_[0].member,
                 ".waits;\n");
  for (const Link &link : links_) text += concat("if (", link.member, ".take()) ", printLaunchApart(link, link.member));
  return concat(text, "if (has_waited) cudaStreamSynchronize(", links_[0].member, ".call.launch_stream);\n}\n");
}

} // namespace warpsmith::rewrite
