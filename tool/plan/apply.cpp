#include "tool/plan/apply.h"

#include "analysis/frontend/parse.h"
#include "rewriters/emit/edit/edit_source.h"
#include "rewriters/program/steps.h"
#include "support/files.h"
#include "support/text.h"
#include "tool/host/loop_jobs.h"
#include "tool/host/transfers.h"
#include "tool/plan/apply_loops.h"
#include "tool/plan/key.h"
#include "tool/plan/variants.h"
#include "tool/session/contraction.h"
#include "tool/session/seal.h"

#include <algorithm>
#include <future>

namespace warpsmith::tool {
namespace {

class Applier {
public:
  Applier(const Plan &plan, const Application &application, Console &console)
      : plan_(plan), application_(application), console_(console) {}

  Applied run() {
    const std::vector<const PlannedSource *> entries = entriesFor(plan_, application_.source);
    if (entries.empty())
      throw Error(concat("the plan '", plan_.path.string(), "' was made for other sources; it has nothing for '",
                         application_.source.string(), "'"));
    std::vector<std::string> planned;
    frontend::Toolchain toolchain;
    for (const PlannedSource *entry : entries) {
      const std::string &asked = application_.architecture;
      toolchain = frontend::makeToolchain(application_.nvccFlags, asked.empty() ? entry->architecture : asked,
                                          asked.empty() ? frontend::Preference::Likely : frontend::Preference::Stated);
      if (frontend::capabilityOf(toolchain.architecture) == frontend::capabilityOf(entry->architecture))
        return apply(*entry, toolchain);
      planned.push_back(entry->architecture);
    }
    stale(concat("the plan has '", application_.source.string(), "' for ", join(planned, " and "), ", not for ",
                 toolchain.architecture),
          {});
    return {readFile(application_.source)};
  }

private:
  void stale(const std::string &what, const Location &where) const {
    // Nobody tunes a debug build, so that is no failure.
    if (isDebugBuild_) return console_.warning(what + "; a build with -G has it as written", where);
    if (application_.isStrict) throw Error(what + "; tune it again", where);
    console_.warning(what + "; it is left as written until you tune it again", where);
  }

  Applied apply(const PlannedSource &entry, const frontend::Toolchain &toolchain) {
    if (entry.kernels.empty() && entry.chains.empty() && entry.loops.empty() && entry.pinned.empty() &&
        entry.overlappedLoops == 0 && entry.forwarded.empty())
      return {readFile(application_.source)};
    const TemporaryFolder scratch;
    auto building = std::async(std::launch::async, [&] {
      return buildDeviceCode(toolchain, toolchain.targets.front(), application_.source, scratch.path() / "original");
    });
    const auto read = std::make_shared<frontend::SourceFile>(frontend::parseSource(
        application_.source, toolchain,
        application_.isForThisBuild ? frontend::Headers::AreFixed : frontend::Headers::MayChange));
    readMachineCode(*read, toolchain, building.get(), scratch.path());
    const frontend::SourceFile &source = *read;
    isDebugBuild_ = toolchain.debugsDevice;
    for (const PlannedKernel &planned : entry.kernels)
      if (std::ranges::count(source.kernels, planned.name, &frontend::KernelSource::displayName) == 0)
        stale(concat("the plan has a kernel '", planned.name, "', which '", application_.source.string(),
                     "' no longer has"),
              {});
    rewrite::Edits edits;
    const auto isCurrent = [&](const PlannedKernel &planned) {
      return std::ranges::any_of(source.kernels, [&](const frontend::KernelSource &kernel) {
        return kernel.displayName == planned.name && keyOf(kernel, toolchain) == planned.key;
      });
    };
    for (const frontend::KernelSource &kernel : source.kernels) {
      const auto isNamesake = [&](const PlannedKernel &planned) { return planned.name == kernel.displayName; };
      if (std::ranges::none_of(entry.kernels, isNamesake)) continue;
      // Overloads share a name.
      const std::string key = keyOf(kernel, toolchain);
      const auto planned = std::ranges::find_if(
          entry.kernels, [&](const PlannedKernel &one) { return isNamesake(one) && one.key == key; });
      if (planned != entry.kernels.end() && kernel.unpinnable && rewritesExactly(*planned)) {
        stale(concat("the plan for '", kernel.displayName, "' is stale: ", kernel.unpinnable->text),
              kernel.unpinnable->location);
      } else if (planned != entry.kernels.end()) {
        edits.kernels.push_back(editOf(kernel, *planned));
        rewritten_.insert(&kernel);
      } else if (std::ranges::any_of(entry.kernels,
                                     [&](const PlannedKernel &one) { return isNamesake(one) && !isCurrent(one); })) {
        const Reason *unlifted = std::get_if<Reason>(&kernel.lifted);
        stale(concat("the plan for '", kernel.displayName, "' is stale: ",
                     unlifted          ? unlifted->text
                     : kernel.obstacle ? kernel.obstacle->text
                                       : "the kernel, its launches, the flags or nvcc's release have changed"),
              kernel.location);
      }
    }
    rewrite::ChainOptions names{.identifiers = source.identifiers, .macros = source.macros};
    for (const PlannedChain &chain : entry.chains) addChain(chain, source, toolchain, names, edits);
    for (const PlannedLoop &loop : entry.loops) addPlannedLoop(loop, source, toolchain, edits);
    for (const frontend::KernelSource &kernel : source.foreignKernels)
      if (std::ranges::count(entry.forwarded, kernel.displayName) > 0) edits.kernels.push_back({&kernel});
    edits.transfers = transfersOf(entry, source);
    if (edits.isEmpty()) return {source.original};
    const std::string text = application_.isForThisBuild
                                 ? rewrite::editSource(source, edits, true).text
                                 : sealedOutput(source, toolchain, edits, scratch.path() / "seal", console_);
    try {
      checkFusedCalls(TrialBuild(toolchain, source, text, scratch.path() / "output"), text, toolchain);
    } catch (const Error &error) {
      stale(concat("the plan for '", application_.source.string(), "' is stale: ", error.what()), {});
      return {source.original};
    }
    return {text, true, rewritten_.size(), read};
  }

  static bool rewritesExactly(const PlannedKernel &planned) {
    return planned.variants.empty() || std::ranges::any_of(planned.variants, [](const PlannedVariant &one) {
             return one.schedule.numerics == rewrite::Numerics::Exact && !one.schedule.keepsKernel;
           });
  }

  /// The host code is read afresh, so a buffer that it now reads is stored again, and the generated kernel's key
  /// changes.
  static std::optional<rewrite::Chain> remake(const PlannedChain &planned, const ChainPlace &place,
                                              const frontend::SourceFile &source, const frontend::Toolchain &toolchain,
                                              rewrite::ChainOptions options) {
    std::vector<rewrite::Stage> stages;
    for (const PlannedStage &stage : planned.stages) {
      const frontend::KernelSource &kernel =
          source.kernels.at(place.first->launches.at(place.second + stages.size()).site.kernel);
      if (keyOf(kernel, toolchain) != stage.key || (kernel.unpinnable && rewritesExactly(planned.kernels.at(0))))
        return std::nullopt;
      stages.push_back({kernel.ir(), sampleOf(stage.launch, *kernel.ir())});
    }
    options.allowed = planned.rewrites;
    options.isEager = planned.isEager;
    options.packsFirst = planned.packsFirst;
    options.mayHalve = planned.mayHalve;
    std::optional<rewrite::Chain> chain =
        planned.march ? rewrite::makeSteps(*place.first, stages.at(0), *planned.march, options).chain
                      : rewrite::makeChain(*place.first, place.second, stages, options).chain;
    const auto hasKey = [&](const rewrite::GeneratedLaunch &launch, const PlannedKernel &kernel) {
      // A march has no variants that rest on its code, which a later release may write otherwise.
      return (planned.march && kernel.variants.empty()) || keyOf({.lifted = launch.kernel}, toolchain) == kernel.key;
    };
    return chain && chain->stages.size() == stages.size() &&
                   std::ranges::equal(chain->launches, planned.kernels, hasKey)
               ? chain
               : std::nullopt;
  }

  static std::string whyApart(const std::vector<std::string> &names, const frontend::SourceFile &source) {
    for (const auto &[site, reason] : source.host.interruptions)
      if (source.kernels.at(site.kernel).displayName == names.back())
        return concat(reason.location.text(), ": ", reason.text);
    return "they, their float arithmetic or the code around them have changed";
  }

  static bool needsFixedHeaders(const PlannedChain &planned, const std::vector<std::string> &names,
                                const frontend::SourceFile &source, const frontend::Toolchain &toolchain,
                                const rewrite::ChainOptions &options) {
    if (source.headers == frontend::Headers::AreFixed || !source.includesOwnHeaders) return false;
    const frontend::SourceFile fixed = frontend::parseSource(source.path, toolchain, frontend::Headers::AreFixed);
    const std::vector<ChainPlace> places = placesOf(names, planned.march.has_value(), fixed);
    return planned.occurrence < places.size() && remake(planned, places[planned.occurrence], fixed, toolchain, options);
  }

  void addChain(const PlannedChain &planned, const frontend::SourceFile &source, const frontend::Toolchain &toolchain,
                rewrite::ChainOptions &options, rewrite::Edits &edits) {
    std::vector<std::string> names;
    for (const PlannedStage &stage : planned.stages) names.push_back(stage.name);
    const std::vector<ChainPlace> places = placesOf(names, planned.march.has_value(), source);
    const ChainPlace place = planned.occurrence < places.size() ? places[planned.occurrence] : ChainPlace();
    const auto overlaps = [&](const rewrite::ChainEdit &other) {
      return other.sequence == place.first && other.chain->first < place.second + names.size() &&
             place.second < other.chain->first + other.chain->stages.size();
    };
    const std::optional<rewrite::Chain> remade = place.first && std::ranges::none_of(edits.chains, overlaps)
                                                     ? remake(planned, place, source, toolchain, options)
                                                     : std::nullopt;
    if (!remade && needsFixedHeaders(planned, names, source, toolchain, options))
      return console_.note(
          concat("the launches of ", join(names, ", "),
                 " are joined only in builds from the plan, since that relies on a header's host code"));
    if (!remade)
      return stale(concat("the plan for the launches of ", join(names, ", "), " is stale: ", whyApart(names, source)),
                   {});
    const rewrite::Chain &chain = chains_.emplace_back(*remade);
    rewrite::ChainEdit edit{
        &chain, place.first, {}, headlineOf(names, chain, planned.times, planned.kernels.at(0).device)};
    for (const PlannedKernel &entry : planned.kernels) {
      const frontend::KernelSource &kernel =
          generated_.emplace_back(rewrite::sourceOf(chain.launches[edit.kernels.size()], chain, *place.first, source));
      edit.kernels.push_back(&kernel);
      options.identifiers.insert(kernel.name);
      if (!entry.variants.empty()) edits.kernels.push_back(editOf(kernel, entry));
    }
    edits.chains.push_back(std::move(edit));
    for (size_t stage = 0; stage < names.size(); ++stage)
      rewritten_.insert(&source.kernels.at(place.first->launches.at(place.second + stage).site.kernel));
  }

  void addPlannedLoop(const PlannedLoop &planned, const frontend::SourceFile &source,
                      const frontend::Toolchain &toolchain, rewrite::Edits &edits) {
    const std::string name = "the loop over " + join(planned.kernels, ", ");
    if (const std::optional<rewrite::LoopEdit> edit = tool::editOf(planned, source, toolchain)) {
      for (const size_t kernel : edit->loop->kernels()) rewritten_.insert(&source.kernels[kernel]);
      return addLoop(edits, *edit);
    }
    const bool mayNeedFixedHeaders = source.headers == frontend::Headers::MayChange && source.includesOwnHeaders;
    if (mayNeedFixedHeaders &&
        tool::editOf({planned.kernels, planned.occurrence},
                     frontend::parseSource(source.path, toolchain, frontend::Headers::AreFixed), toolchain) &&
        !tool::editOf({planned.kernels, planned.occurrence}, source, toolchain))
      return console_.note(name +
                           " is rewritten only in builds from the plan, since that relies on a header's host code");
    stale(concat("the plan for ", name, " is stale: it, its kernels or their float arithmetic have changed"), {});
  }

  rewrite::TransferEdits transfersOf(const PlannedSource &entry, const frontend::SourceFile &source) const {
    TransferReport unused;
    rewrite::TransferEdits legal = legalTransfers(source, {rewrite::Rewrite::Pin, rewrite::Rewrite::Streams}, unused);
    std::erase_if(legal.pinned, [&](const frontend::HostBuffer *buffer) {
      return std::ranges::count(entry.pinned, buffer->name) == 0;
    });
    if (entry.overlappedLoops == 0) legal.overlapped.clear();
    if (legal.pinned.size() == entry.pinned.size() && legal.overlapped.size() == entry.overlappedLoops) return legal;
    stale("the plan for the host's buffers and copies is stale: that code has changed", {});
    return {};
  }

  rewrite::KernelEdit editOf(const frontend::KernelSource &kernel, const PlannedKernel &planned) const {
    rewrite::KernelEdit edit{&kernel};
    for (const PlannedVariant &entry : planned.variants) {
      const rewrite::Variant &variant = edit.variants.emplace_back(variantOf(entry, *kernel.ir()));
      if (!variant.size) {
        stale(concat("the plan for '", kernel.displayName, "' is stale: its variant is no longer legal"),
              kernel.location);
        edit.variants.pop_back();
        continue;
      }
      const bool isAsTuned = codeDigestOf(variant) == entry.code;
      if (!isAsTuned)
        console_.note(concat("the code for '", kernel.displayName, "' is not spelled as when it was planned",
                             kernel.fusesAlikeOn.empty() ? "" : "; its multiply-adds follow this build's machine code",
                             entry.times ? "; tuning again would verify it" : ""),
                      kernel.location);
      noteSaving(edit, sampleOf(entry.launch, *kernel.ir()), entry.times);
      edit.headlines.push_back(
          headlineOf(kernel.displayName, variant, isAsTuned ? entry.times : std::nullopt, planned.device));
    }
    return edit;
  }

  const Plan &plan_;
  const Application &application_;
  Console &console_;
  bool isDebugBuild_ = false;
  std::set<const frontend::KernelSource *> rewritten_;
  /// What the edits point to.
  std::list<rewrite::Chain> chains_;
  std::list<frontend::KernelSource> generated_;
};

} // namespace

std::vector<const PlannedSource *> entriesFor(const Plan &plan, const std::filesystem::path &source) {
  std::vector<const PlannedSource *> entries;
  for (const PlannedSource &entry : plan.sources)
    if (plan.isFor(entry, source)) entries.push_back(&entry);
  std::ranges::sort(entries, std::greater{}, [](const PlannedSource *entry) {
    return std::pair(entry->architecture.find_last_of("0123456789"), entry->architecture);
  });
  return entries;
}

Applied applyPlan(const Plan &plan, const Application &application, Console &console) {
  return Applier(plan, application, console).run();
}

} // namespace warpsmith::tool
