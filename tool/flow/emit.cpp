// Emits, checks and drops what fails, until a whole file passes. Every pass but the last drops something.
#include "tool/flow/emit.h"

#include "rewriters/emit/edit/edit_source.h"
#include "support/text.h"
#include "tool/flow/final_check.h"
#include "tool/host/chain_check.h"
#include "tool/plan/variants.h"
#include "tool/session/contraction.h"
#include "tool/session/profile.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

class Emitter {
public:
  Emitter(Session &session, std::vector<Job> &jobs, std::list<ChainJob> &chains) : session_(session) {
    for (Job &job : jobs) jobs_.push_back(&job);
    for (ChainJob &chain : chains) {
      chains_.push_back(&chain);
      for (Job &job : chain.jobs) jobs_.push_back(&job);
    }
  }

  Emitted run(const std::function<void(const rewrite::Edits &)> &anticipate) {
    do forgetDropped();
    while (hasWork() && !passes(anticipate));
    if (!hasWork()) return {{}, session_.source.original};
    // Only the times in the comments differ from what was checked.
    if (session_.gpu) edited_ = edit(jobs_, chains_);
    for (size_t i = 0; i < jobs_.size(); ++i) {
      listVariants(*jobs_[i], edited_.kernelNames.at(i));
      jobs_[i]->report.launcher = edited_.prototypes.at(i);
    }
    return {editsOf(jobs_, chains_), edited_.text};
  }

private:
  bool hasWork() const { return !jobs_.empty() || !chains_.empty(); }

  void forgetDropped() {
    for (ChainJob *chain : chains_)
      for (Job &job : chain->jobs)
        if (chain->isDropped) job.choices.clear();
    std::erase_if(chains_, [](const ChainJob *chain) { return chain->isDropped; });
    std::erase_if(jobs_, [](const Job *job) { return job->choices.empty(); });
  }

  rewrite::Edits editsOf(const std::vector<Job *> &jobs, const std::vector<ChainJob *> &chains) const {
    rewrite::Edits edits;
    for (const Job *job : jobs) {
      rewrite::KernelEdit &edit = edits.kernels.emplace_back();
      edit.kernel = job->source;
      for (const Choice &choice : job->choices) {
        edit.variants.push_back(choice.variant());
        noteSaving(edit, choice.tunedOn.sample, choice.times);
        edit.headlines.push_back(
            headlineOf(job->source->displayName, choice.variant(), choice.times, session_.device.name));
      }
    }
    for (const ChainJob *chain : chains) {
      rewrite::ChainEdit &edit = edits.chains.emplace_back(rewrite::ChainEdit{&chain->chain, chain->sequence});
      for (const frontend::KernelSource &kernel : chain->kernels) edit.kernels.push_back(&kernel);
      edit.headline = headlineOf(chain->report.launches, chain->chain, chain->report.times, session_.device.name);
    }
    return edits;
  }

  rewrite::EditedSource edit(const std::vector<Job *> &jobs, const std::vector<ChainJob *> &chains = {}) const {
    const Phase phase(session_.console, "edit the source");
    return rewrite::editSource(session_.source, editsOf(jobs, chains));
  }

  TrialBuild trial(const std::string &text) {
    return {session_.toolchain, session_.source, text,
            session_.scratch.path() / concat("output-", ++session_.outputsBuilt)};
  }

  bool passes(const std::function<void(const rewrite::Edits &)> &anticipate) {
    session_.console.progress("checking the rewritten file");
    std::filesystem::path library;
    try {
      edited_ = edit(jobs_, chains_);
      anticipate(editsOf(jobs_, chains_));
      const Phase phase(session_.console, "nvcc, rewritten file");
      auto checked = std::async(std::launch::async, [this, file = trial(edited_.text)] {
        const bool isBuiltAnyway = session_.gpu && session_.source.architectures.size() == 1;
        if (!isBuiltAnyway) file.checkSyntax();
        checkFusedCalls(file, edited_.text, session_.toolchain);
      });
      if (session_.gpu) library = buildLibrary();
      checked.get();
    } catch (const CheckNotMade &) {
      throw;
    } catch (const std::exception &error) {
      if (chains_.empty()) dropUnbuildable(error);
      for (ChainJob *chain : chains_) drop(*chain, reasonFrom(error));
      return false;
    }
    bool passed = true;
    for (size_t i = 0; i < jobs_.size() && session_.gpu; ++i) passed = check(i, library) && passed;
    if (!passed || !session_.gpu) return passed;
    for (size_t i = 0; i < chains_.size(); ++i) check(*chains_[i], i, library);
    return std::ranges::none_of(chains_, &ChainJob::isDropped);
  }

  /// The GPU would be idle during the build, so it classifies the winners for as long as that takes.
  std::filesystem::path buildLibrary() {
    auto built = std::async(std::launch::async,
                            [file = trial(edited_.text + edited_.checkEntries)] { return file.buildLibrary(); });
    for (Job *job : jobs_) {
      if (job->report.after || built.wait_for(std::chrono::seconds(0)) == std::future_status::ready) continue;
      try {
        classifyWinner(session_, *job);
      } catch (const std::exception &error) {
        session_.console.log(concat("the winner cannot be classified: ", error.what()));
      }
    }
    return built.get();
  }

  /// Finds the culprits by emitting each kernel alone. If there are none, nothing can be vouched for.
  void dropUnbuildable(const std::exception &error) {
    bool found = false;
    for (size_t i = 0; i < jobs_.size() && jobs_.size() > 1; ++i) {
      try {
        const std::string text = edit({jobs_[i]}).text;
        const TrialBuild file = trial(text);
        file.checkSyntax();
        checkFusedCalls(file, text, session_.toolchain);
      } catch (const std::exception &own) {
        drop(*jobs_[i], {std::nullopt, reasonFrom(own)});
        found = true;
      }
    }
    if (found) return;
    for (Job *job : jobs_) drop(*job, {std::nullopt, reasonFrom(error)});
  }

  static std::string reasonFrom(const std::exception &error) {
    const auto *located = dynamic_cast<const Error *>(&error);
    if (located == nullptr || located->location.line == 0) return error.what();
    return concat(error.what(), " (line ", located->location.line, ")");
  }

  bool check(size_t index, const std::filesystem::path &library) {
    Job &job = *jobs_[index];
    const Phase phase(session_.console, "final check of " + job.source->displayName);
    const runtime::Code launcher{runtime::Code::Kind::Library, library, concat("warpsmith_launch_", index)};
    std::optional<Fault> fault;
    try {
      fault = checkLauncher(session_, job, launcher, edited_.kernelNames.at(index));
    } catch (const std::exception &error) {
      fault = Fault{std::nullopt, error.what()};
    }
    if (fault) drop(job, *fault);
    return !fault;
  }

  void check(ChainJob &chain, size_t number, const std::filesystem::path &library) {
    const Phase phase(session_.console, "final check of " + join(chain.report.launches, ", "));
    std::string fault;
    try {
      fault = checkChain(session_, chain, library, number);
    } catch (const std::exception &error) {
      fault = error.what();
    }
    if (!fault.empty()) drop(chain, fault);
  }

  static void requireLoaded(const std::string &fault) {
    if (const size_t at = fault.find(runtime::libraryFailure); at != std::string::npos)
      throw CheckNotMade(fault.substr(at));
  }

  void drop(ChainJob &chain, const std::string &fault) {
    requireLoaded(fault);
    chain.hasFailed = true;
    chain.drop({"the joined launches failed the final check: " + fault, chain.report.location});
    session_.console.warning(concat(fault, ", so the final check ", chain.members.size() > 2 ? "splits" : "keeps apart",
                                    " the launches of ", join(chain.report.launches, ", ")),
                             chain.report.location);
  }

  void drop(Job &job, const Fault &fault) {
    requireLoaded(fault.reason);
    const std::string reason = "failed the final check: " + fault.reason;
    for (size_t i = job.choices.size(); i-- > 0;) {
      if (fault.choice && fault.choice != i) continue;
      job.report.failures.push_back({describe(job.choices[i].variant()), reason});
      job.choices.erase(job.choices.begin() + static_cast<ptrdiff_t>(i));
    }
    job.report.after.reset();
    session_.console.warning(concat(fault.reason, ", so the final check drops ",
                                    job.choices.empty() ? "the rewrite" : "a variant", " of '", job.source->displayName,
                                    "'"),
                             job.source->location);
    if (!job.choices.empty()) return;
    job.findings = {};
    job.leaveAlone("its rewrite " + reason);
  }

  static void listVariants(Job &job, const std::vector<rewrite::KernelName> &kernelNames) {
    job.report.variants.clear();
    for (size_t i = 0; i < job.choices.size(); ++i) {
      const Choice &choice = job.choices[i];
      job.report.variants.push_back({kernelNames.at(i).spelled(), describe(choice.variant()),
                                     choice.candidate.launch.value().block, choice.variant().schedule.anyAlignment,
                                     choice.smallestLaunch, choice.times});
    }
  }

  Session &session_;
  /// Those that still have choices.
  std::vector<Job *> jobs_;
  std::vector<ChainJob *> chains_;
  rewrite::EditedSource edited_;
};

} // namespace

Emitted emitChecked(Session &session, std::vector<Job> &jobs, std::list<ChainJob> &chains,
                    const std::function<void(const rewrite::Edits &)> &anticipate) {
  return Emitter(session, jobs, chains).run(anticipate);
}

} // namespace warpsmith::tool
