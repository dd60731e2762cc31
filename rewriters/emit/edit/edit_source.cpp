#include "rewriters/emit/edit/edit_source.h"

#include "rewriters/emit/edit/audit.h"
#include "rewriters/emit/edit/check_entries.h"
#include "rewriters/emit/edit/edit_transfers.h"
#include "rewriters/emit/edit/guards.h"
#include "rewriters/emit/edit/intercept.h"
#include "rewriters/emit/edit/launch_hook.h"
#include "rewriters/emit/edit/lay_out.h"
#include "rewriters/emit/edit/loop_launcher.h"
#include "rewriters/emit/edit/redirect.h"
#include "rewriters/emit/print/helpers.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace warpsmith::rewrite {
namespace {

using frontend::LaunchSite;

std::set<const frontend::KernelSource *> kernelsQueuedBy(const Edits &edits, const frontend::SourceFile &source) {
  std::set<const frontend::KernelSource *> queued;
  for (const LoopEdit &edit : edits.loops)
    for (const size_t kernel : edit.loop->kernels())
      if (!edit.ways.empty()) queued.insert(&source.kernels.at(kernel));
  return queued;
}

/// A kernel gets into a queue through its launcher, so it has one even with no variant.
std::vector<KernelEdit> withQueuedKernels(const Edits &edits, const frontend::SourceFile &source) {
  std::vector<KernelEdit> kernels = edits.kernels;
  for (const frontend::KernelSource *kernel : kernelsQueuedBy(edits, source))
    if (std::ranges::count(edits.kernels, kernel, &KernelEdit::kernel) == 0) kernels.push_back({kernel});
  return kernels;
}

class Editor {
public:
  Editor(const frontend::SourceFile &source, const Edits &edits, bool tracesLines)
      : source_(source), transfers_(edits.transfers), trial_(edits.trial), kernels_(withQueuedKernels(edits, source)),
        pool_(source.identifiers), guards_(source, edits, !tracesLines, pool_, naming_) {
    for (const ChainEdit &chain : edits.chains)
      for (const frontend::KernelSource *kernel : chain.kernels) pool_.avoid({kernel->name});
    pool_.avoid(source.macros);
    naming_ = {source.macros, pool_.take(Naming().helperNamespace), false, tracesLines, source.usersMacros};
    helper_ = makeTwoStepHelper(naming_);
    const std::set<const frontend::KernelSource *> queued = kernelsQueuedBy(edits, source);
    for (const KernelEdit &edit : kernels_) {
      if (const std::optional<Reason> &obstacle = edit.kernel->obstacle)
        throw Error(obstacle->text, obstacle->location);
      Launcher &launcher = launchers_.emplace_back(edit, pool_, naming_);
      launcher.conditions = guards_.conditionsFor(*edit.kernel, launcher.signature);
      if (queued.contains(edit.kernel)) prepareQueuing(launcher, pool_, naming_);
    }
    printKernels(launchers_, naming_);
    for (const LoopEdit &loop : edits.loops)
      loops_.emplace_back(loop, loops_.size(), source, launchers_, pool_, naming_);
    for (const LoopLauncher &loop : loops_) helpersAt_ = std::min(helpersAt_, loop.helpersAt());
    for (const ChainEdit &chain : edits.chains)
      chains_.emplace_back(chain, source, launchers_, guards_, pool_, naming_);
  }

  EditedSource edit() {
    const auto isGenerated = [&](const Launcher &launcher) {
      return std::ranges::any_of(chains_,
                                 [&](const ChainLauncher &chain) { return chain.generates(launcher.kernel()); });
    };
    // Insertions at one place keep this order, and a site that is redirected once stays so.
    for (const ChainLauncher &chain : chains_) redirectChain(chain);
    for (const Launcher &launcher : launchers_)
      if (!isGenerated(launcher)) addLauncher(launcher);
    for (const ChainLauncher &chain : chains_) addChain(chain);
    addLoops();
    TransferText transfers = editTransfers(source_, transfers_, pool_, naming_);
    std::vector<Redirect> redirects;
    for (const auto &[position, redirect] : redirects_) redirects.push_back(redirect);
    const LaunchHook hook = makeLaunchHook(source_, launchers_, naming_);
    addHelpers(redirects, transfers, hook);
    Redirection redirection = redirectLaunches(source_, redirects, helper_, pool_);
    insertions_.insert(insertions_.begin(), redirection.macros.begin(), redirection.macros.end());

    for (Replacement &placed : placeInsertions(source_, insertions_)) {
      if (naming_.tracesLines) placed.text += lineAt(placed.span.begin);
      redirection.replacements.push_back(std::move(placed));
    }

    for (const auto *more : {&std::as_const(objects_), &std::as_const(transfers.replacements), &hook.replacements})
      redirection.replacements.insert(redirection.replacements.end(), more->begin(), more->end());

    finishCopies(redirection.replacements);
    if (const std::string checks = guards_.printChecks() + hook.definitions; !checks.empty())
      redirection.replacements.push_back(placeAtEnd(source_, checks));

    EditedSource result;
    result.text = applyReplacements(source_.text, std::move(redirection.replacements));
    const size_t top = result.text.starts_with("\xef\xbb\xbf") ? 3 : 0;
    if (naming_.tracesLines) result.text.insert(top, lineAt(0));
    if (trial_ != LoopTrial::None) result.text.insert(top, kLoopTrialPrelude);
    if (isForTrial()) result.text.insert(top, kAuditPrelude);
    for (const Launcher &launcher : launchers_) {
      result.kernelNames.push_back(launcher.kernelNames);
      result.prototypes.push_back(printOuterPrototype(launcher));
    }
    result.checkEntries = printCheckEntries(launchers_, chains_);
    return result;
  }

private:
  /// Nobody reads a program that is only built for a trial, and formatting long kernels takes seconds.
  std::string laidOut(const std::string &code) const { return isForTrial() ? code + "\n" : layOut(code); }

  bool isForTrial() const { return transfers_.audit != TransferEdits::Audit::None || trial_ != LoopTrial::None; }

  void insert(size_t offset, const Launcher &launcher, const std::string &code) {
    insertions_.push_back({offset, launcher.kernel().declaration.scope, laidOut(code)});
  }

  /// The launcher template that all instantiations of the kernel's template share, which is added on first use.
  std::string genericLauncher(const Launcher &launcher, const frontend::KernelTemplate &pattern) {
    std::string &name = genericNames_[pattern.identity];
    if (name.empty()) {
      name = pool_.take("launch_any_" + launcher.kernel().name);
      insert(pattern.declaredAt, launcher, printGenericLauncher(launcher.kernel(), pattern, name, naming_));
    }
    return name;
  }

  std::string nameAt(size_t offset, const std::vector<frontend::Scope> &home, const std::string &name) const {
    const std::vector<frontend::Scope> here = scopeAt(source_, offset);
    const bool isVisible = std::ranges::mismatch(home, here).in1 == home.end() || qualifierOf(home) == "::";
    return (isVisible ? "" : qualifierOf(home)) + name;
  }

  void redirect(const LaunchSite &site, const Launcher &launcher, const std::string &name) {
    const std::string qualified = nameAt(site.spelling.position().front(), launcher.kernel().declaration.scope, name);
    redirects_.emplace(site.spelling.position(), Redirect{&site.spelling, qualified + site.spelling.templateArguments});
  }

  void redirectChain(const ChainLauncher &chain) {
    const size_t start = chain.links().front().launch->statement;
    objects_.push_back({{start, start},
                        nameAt(start, chain.scope(), chain.className()) + " " + chain.objectName() + ";" +
                            (naming_.tracesLines ? " " : breakBefore(source_.text, start))});
    if (chain.edit().chain->stepping) return redirectLoop(chain);
    const std::vector<ChainLauncher::Link> &links = chain.links();
    for (size_t stage = 0; stage < links.size(); ++stage) {
      const frontend::SequenceLaunch &launch = *links[stage].launch;
      const frontend::LaunchSpelling &spelling = source_.siteAt(launch.site).spelling;
      const Redirect redirect{&spelling, chain.objectName() + "." + links[stage].method};
      using Wrapper = frontend::Interception::Wrapper;
      if (stage > 0) std::ranges::move(interceptionsOf(chain, stage, Wrapper::None), std::back_inserter(objects_));
      if (!launch.wrapper) {
        redirects_.emplace(spelling.position(), redirect);
        continue;
      }
      std::vector<Replacement> inside =
          stage > 0 ? interceptionsOf(chain, stage, Wrapper::Own) : std::vector<Replacement>();
      if (stage + 1 < links.size())
        std::ranges::move(interceptionsOf(chain, stage + 1, Wrapper::Previous), std::back_inserter(inside));
      copyWrapper(*launch.wrapper, redirect, chain.objectName(), inside);
    }
  }

  /// For the code that leads up to the stage.
  std::vector<Replacement> interceptionsOf(const ChainLauncher &chain, size_t stage,
                                           frontend::Interception::Wrapper wrapper) const {
    std::vector<Replacement> edits;
    for (const frontend::Interception &one : chain.links()[stage].launch->interceptions) {
      if (one.wrapper != wrapper) continue;
      const bool hasWaited = one.followsWait || (stage > 0 && chain.waitsUpTo(stage - 1));
      const std::string waited = !hasWaited ? ""
                                 : one.precedesOwnWait && chain.edit().chain->stepping
                                     ? chain.objectName() + ".holds_earlier_trip"
                                     : "true";
      std::ranges::move(intercept(source_.text, one, concat(chain.objectName(), ".flush(", waited, ");"),
                                  chain.objectName() + ".passed", hasWaited ? ", true" : ""),
                        std::back_inserter(edits));
    }
    return edits;
  }

  void redirectLoop(const ChainLauncher &chain) {
    const frontend::LaunchSequence &steps = *chain.edit().sequence;
    for (const frontend::SequenceLaunch &launch : steps.launches) {
      const frontend::LaunchSpelling &spelling = source_.siteAt(launch.site).spelling;
      redirects_.emplace(spelling.position(), Redirect{&spelling, chain.objectName() + "." + chain.links()[0].method});
    }
    std::ranges::move(interceptionsOf(chain, 0, frontend::Interception::Wrapper::None), std::back_inserter(objects_));
    const std::string gap = naming_.tracesLines ? " " : breakBefore(source_.text, steps.loop.begin);
    // It comes before whatever is declared for the next statement.
    const auto isAtEnd = [&](const Replacement &one) { return one.span.begin == steps.loop.end && one.text != " }"; };
    objects_.insert(std::ranges::find_if(objects_, isAtEnd),
                    {{steps.loop.end, steps.loop.end}, gap + chain.objectName() + ".finish();"});
  }

  /// The function stays as it is for its other callers. This call gets a copy, which leaves its launch with the chain.
  void copyWrapper(const frontend::WrapperCall &wrapper, const Redirect &redirect, const std::string &object,
                   const std::vector<Replacement> &inside) {
    const std::string name = pool_.take(wrapper.name + "_via"), type = pool_.take("chain_t");
    Redirection redirection = redirectLaunches(source_, {redirect}, helper_, pool_);
    redirection.replacements.insert(redirection.replacements.end(), inside.begin(), inside.end());
    const size_t begin = wrapper.definition.begin;
    redirection.replacements.push_back(
        {{0, wrapper.parameters},
         concat("template <typename ", type, ">\n", naming_.tracesLines ? lineAt(begin) : "", "static void ", name, "(",
                type, " &", object, ", ")});
    const std::string copy =
        applyReplacements(source_.text.substr(0, wrapper.definition.end), redirection.replacements);
    insertions_.insert(insertions_.end(), redirection.macros.begin(), redirection.macros.end());
    insertions_.push_back(
        {wrapper.definedAt, scopeAt(source_, begin + 1),
         comment("warpsmith: " + wrapper.name + ", for one call whose launch is part of a chain") + copy + "\n"});
    objects_.push_back({{wrapper.callee.begin, wrapper.arguments}, concat(name, "(", object, ", ")});
    // This may have been its only call.
    if (copiedWrappers_.insert(begin).second) objects_.push_back({{begin, begin}, "__attribute__((unused)) "});
  }

  std::string lineAt(size_t offset) const {
    frontend::HeaderCopies::Marker last{.file = source_.path};
    for (const auto &marker : source_.copies.markers)
      if (marker.span.end <= offset) last = marker;
    const char *text = source_.text.data();
    return lineDirective(last.line + std::count(text + last.span.end, text + offset, '\n'), last.file);
  }

  /// If no edit falls in a copied header, the directives come back.
  void finishCopies(std::vector<Replacement> &replacements) const {
    const frontend::HeaderCopies &copies = source_.copies;
    const bool areEdited = std::ranges::any_of(copies.splices, [&](const auto &splice) {
      return std::ranges::any_of(replacements, [&](const Replacement &edit) {
        return splice.span.begin < edit.span.end && edit.span.begin < splice.span.end;
      });
    });
    if (!areEdited)
      for (const auto &splice : copies.splices) replacements.push_back({splice.span, splice.directive});
  }

  void addChain(const ChainLauncher &chain) {
    insertions_.push_back({chain.definedAt(), chain.scope(), laidOut(chain.printKernels())});
    for (const Launcher &launcher : launchers_)
      if (chain.generates(launcher.kernel())) addLauncher(launcher);
    const bool isNeededEarly = chain.links().front().launch->statement < chain.definedAt();
    insertions_.push_back(
        {isNeededEarly ? chain.declaredAt() : chain.definedAt(), chain.scope(), laidOut(chain.printClass())});
    insertions_.push_back({chain.definedAt(), chain.scope(), laidOut(chain.printMethods())});
  }

  /// At one place, what ends a statement comes before what starts the next, and a loop's marks go around a chain's.
  void addLoops() {
    if (loops_.empty()) return;
    std::vector<Replacement> openings, closings;
    // Two loops may call one function.
    std::map<size_t, Replacement> moves;
    for (const LoopLauncher &loop : loops_) {
      std::ranges::move(loop.insertions(), std::back_inserter(insertions_));
      std::ranges::move(loop.openings(trial_), std::back_inserter(openings));
      for (Replacement &closing : loop.closings() | std::views::reverse) closings.insert(closings.begin(), closing);
      for (const Replacement &move : loop.moves()) moves.emplace(move.span.begin, move);
    }
    const auto starts = std::ranges::stable_partition(objects_, [](const Replacement &one) {
      return one.text == " }" || one.text.ends_with(".finish();") || one.text.starts_with(')');
    });
    closings.insert(closings.end(), openings.begin(), openings.end());
    objects_.insert(starts.begin(), closings.begin(), closings.end());
    std::ranges::copy(moves | std::views::values, std::back_inserter(objects_));
  }

  void addLauncher(const Launcher &launcher) {
    const frontend::KernelDeclaration &declaration = launcher.kernel().declaration;
    std::string generic;
    bool isNeededEarly = false;
    for (const LaunchSite &site : launcher.kernel().sites) {
      if (!site.isEdited()) continue;
      const bool isGeneric = site.spelling.isGeneric && declaration.pattern;
      if (isGeneric) generic = genericLauncher(launcher, *declaration.pattern);
      redirect(site, launcher, isGeneric ? generic : launcher.name);
      // A template may be instantiated anywhere, and a specialization has to come before that.
      isNeededEarly |= isGeneric || site.spelling.position().front() < declaration.definedAt;
    }
    const bool hasPrototype = isNeededEarly && declaration.declaredAt < declaration.definedAt;
    if (hasPrototype) insert(declaration.declaredAt, launcher, printPrototype(launcher));
    insert(declaration.definedAt, launcher, printDefinitions(launcher, hasPrototype, naming_));
    if (!generic.empty()) insert(declaration.declaredAt, launcher, printSpecialization(launcher, generic));
  }

  void addHelpers(const std::vector<Redirect> &redirects, const TransferText &transfers, const LaunchHook &hook) {
    std::set<std::string> names = transfers.helpers;
    names.insert(guards_.helpers().begin(), guards_.helpers().end());
    for (const ChainLauncher &chain : chains_) {
      names.merge(chain.helpers());
      names.insert(kRequiresThat);
      for (const GeneratedLaunch &launch : chain.edit().chain->launches) names.merge(helpersOf(launch.kernel.body));
      for (const HostStep &step : chain.edit().chain->host)
        if (step.value->op == ir::Op::Call) names.insert(step.value->name);
    }
    for (const LoopLauncher &loop : loops_) names.merge(loop.helpers());
    if (std::ranges::any_of(launchers_, &Launcher::explains)) names.insert(kExplain);
    std::vector<const Variant *> variants;
    for (const Launcher &launcher : launchers_)
      for (const Variant &variant : launcher.edit->variants) variants.push_back(&variant);
    std::string code = printHelpers(variants, names, naming_) + guards_.printDeclarations() + hook.declarations;
    if (std::ranges::any_of(redirects, [](const Redirect &one) { return one.spelling->needsTwoSteps; }))
      code += (code.empty() ? "" : "\n") + helper_.definition;
    if (code.empty()) return;
    size_t first = std::min(source_.text.size(), helpersAt_);
    for (const Insertion &insertion : insertions_) first = std::min(first, insertion.offset);
    for (const frontend::LaunchCall &call : source_.launchCalls)
      if (!hook.replacements.empty()) first = std::min(first, call.usedAt);
    for (const frontend::HostBuffer *buffer : transfers_.pinned) first = std::min(first, buffer->helpersAt);
    for (const frontend::CopyLoop *loop : transfers_.overlapped) first = std::min(first, loop->helpersAt);
    insertions_.insert(insertions_.begin(), {fileScopeBefore(source_, first), {}, laidOut(code)});
  }

  const frontend::SourceFile &source_;
  const TransferEdits &transfers_;
  LoopTrial trial_;
  std::vector<KernelEdit> kernels_;
  NamePool pool_;
  Naming naming_;
  Guards guards_;
  TwoStepHelper helper_;
  std::vector<Launcher> launchers_;
  std::vector<ChainLauncher> chains_;
  std::vector<LoopLauncher> loops_;
  size_t helpersAt_ = SIZE_MAX;
  /// The declarations of the chains' objects, and the edits that hand those to wrappers.
  std::vector<Replacement> objects_;
  std::set<size_t> copiedWrappers_;
  /// By KernelTemplate::identity.
  std::map<std::string, std::string> genericNames_;
  /// By position, since several launches can share their text.
  std::map<std::vector<size_t>, Redirect> redirects_;
  std::vector<Insertion> insertions_;
};

} // namespace

std::vector<const frontend::KernelSource *> kernelsReplacedBy(const Edits &edits, const frontend::SourceFile &source) {
  std::set<const frontend::KernelSource *> replaced = kernelsQueuedBy(edits, source);
  for (const KernelEdit &edit : edits.kernels) replaced.insert(edit.kernel);
  for (const ChainEdit &edit : edits.chains)
    for (size_t stage = 0; stage < edit.chain->stages.size(); ++stage)
      replaced.insert(&source.kernels.at(edit.sequence->launches.at(edit.chain->first + stage).site.kernel));
  std::vector<const frontend::KernelSource *> kernels;
  for (const frontend::KernelSource &kernel : source.kernels)
    if (replaced.contains(&kernel)) kernels.push_back(&kernel);
  return kernels;
}

EditedSource editSource(const frontend::SourceFile &source, const Edits &edits, bool tracesLines) {
  return Editor(source, edits, tracesLines).edit();
}

} // namespace warpsmith::rewrite
