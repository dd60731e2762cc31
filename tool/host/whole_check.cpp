#include "tool/host/whole_check.h"

#include "analysis/model/buffer_roles.h"
#include "rewriters/emit/edit/audit.h"
#include "support/process.h"
#include "support/text.h"
#include "tool/report/summary.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::tool {
namespace {

using Culprit = WholeCheck::Culprit;

/// Downloads vary by tens of milliseconds, so a loss has to pass both, and to show in each of three runs.
constexpr double kLeastLoss = 1.05, kLeastLossMs = 50;
constexpr size_t kRunsToConvict = 3;
/// Of the original, where a few may agree by chance.
constexpr size_t kRunsWithFloatAtomics = 6;

bool hasFloatAtomics(const frontend::SourceFile &source) {
  return std::ranges::any_of(source.kernels, [&](const auto &kernel) {
    return kernel.ir() && std::ranges::any_of(model::bufferRoles(*kernel.ir()), &model::BufferRole::floatAtomics);
  });
}

std::vector<Culprit> partsOf(const rewrite::Edits &edits) {
  std::vector<Culprit> parts;
  // A generated kernel has no symbol, and goes with its chain.
  for (const rewrite::KernelEdit &edit : edits.kernels)
    if (!edit.kernel->symbol.empty()) parts.push_back({.kernel = edit.kernel});
  for (const rewrite::ChainEdit &edit : edits.chains) parts.push_back({.chain = edit.chain});
  for (const rewrite::LoopEdit &edit : edits.loops) parts.push_back({.loop = edit.loop});
  return parts;
}

rewrite::Edits without(rewrite::Edits edits, std::span<const Culprit> parts) {
  for (const Culprit &part : parts) {
    std::vector kernels{part.kernel};
    if (const auto chain = std::ranges::find(edits.chains, part.chain, &rewrite::ChainEdit::chain);
        chain != edits.chains.end()) {
      kernels = chain->kernels;
      edits.chains.erase(chain);
    }
    std::erase_if(edits.kernels, [&](const auto &edit) { return std::ranges::count(kernels, edit.kernel) > 0; });
    std::erase_if(edits.loops, [&](const auto &edit) { return edit.loop == part.loop; });
  }
  return edits;
}

} // namespace

WholeCheck::WholeCheck(const Session &session, ProgramBuilder build)
    : session_(session), build_(std::move(build)), runner_(session, ProgramRunner::Turn::WhileUsed) {
  if (session.pool.hasCoresToSpare()) programWith({});
}

std::shared_future<std::filesystem::path> WholeCheck::programWith(rewrite::Edits edits) {
  // Comments get their times later.
  for (rewrite::KernelEdit &edit : edits.kernels) edit.headlines.clear();
  for (rewrite::ChainEdit &edit : edits.chains) edit.headline.clear();
  edits.transfers.audit = rewrite::TransferEdits::Audit::Blocking;
  const auto [entry, isNew] = programs_.try_emplace(rewrite::editSource(session_.source, edits).text);
  const auto build = [this](const std::string &text, const std::string &name) {
    stopCommandsOn(done_.get_token());
    return build_(text, name);
  };
  if (isNew) entry->second = std::async(std::launch::async, build, entry->first, concat("whole-", programs_.size()));
  return entry->second;
}

void WholeCheck::anticipate(const rewrite::Edits &edits) {
  programWith(edits);
  if (firstOriginal_.valid()) return;
  // On a busy host it would seem slower than it is.
  firstOriginal_ = std::async(session_.pool.hasCoresToSpare() ? std::launch::async : std::launch::deferred,
                              [this, program = programWith({})] { return runner_.audit(program.get()); });
}

WholeCheck::Run WholeCheck::runWith(const rewrite::Edits &edits) { return runner_.audit(programWith(edits).get()); }

std::string WholeCheck::faultOf(const rewrite::Edits &edits, WholeRunReport &report) {
  const auto originalAgain = [&] { return originals_.emplace_back(runWith({})); };
  // A build that fails says nothing against edits that have been built before.
  programWith(edits).get();
  Run own;
  try {
    own = runWith(edits);
  } catch (const Error &error) {
    return error.what();
  }
  const std::string expected = originals_[0].record;
  report.hasSameDownloads = !expected.empty() && own.record == expected;
  if (own.record != expected && session_.options.numerics != Numerics::Exact) {
    report.note = "it downloads other bytes, as its numerics allow";
  } else if (own.record != expected) {
    const auto isRepeatable = [&] {
      return std::ranges::all_of(originals_, [&](const Run &run) { return run.record == expected; });
    };
    // A seed from the clock shows in a run of the original that comes after.
    if (isRepeatable()) originalAgain();
    while (isRepeatable() && hasFloatAtomics(session_.source) && originals_.size() < kRunsWithFloatAtomics)
      originalAgain();
    if (isRepeatable()) return "the program then downloads other results";
    report.note = "two runs of the original download different results";
  }
  const auto timeOf = [](const Run &run) { return run.gpuMs.value_or(run.ms); };
  double ms = timeOf(own);
  const auto isSlower = [&] {
    const double longest = std::ranges::max(originals_ | std::views::transform(timeOf));
    return session_.options.forced.empty() && ms > std::max(longest * kLeastLoss, longest + kLeastLossMs);
  };
  for (size_t runs = 1; runs < kRunsToConvict && isSlower(); ++runs) {
    if (originals_.size() < kRunsToConvict) originalAgain();
    ms = std::min(ms, timeOf(runWith(edits)));
  }
  report.times = Times{std::ranges::min(originals_ | std::views::transform(timeOf)), ms};
  report.processMs = std::ranges::min(originals_, {}, &Run::ms).ms;
  return isSlower() ? "the whole run then gets slower, " + describe(*report.times) : "";
}

std::vector<Culprit> WholeCheck::run(rewrite::Edits &edits, WholeRunReport &report) {
  std::vector<Culprit> culprits;
  try {
    anticipate(edits);
    originals_ = {firstOriginal_.get()};
    // Bisection finds the first part with which those before it fail.
    for (std::string fault; !partsOf(edits).empty() && !(fault = faultOf(edits, report)).empty();) {
      const std::vector<Culprit> parts = partsOf(edits);
      size_t good = 0, bad = parts.size();
      while (bad - good > 1) {
        const size_t middle = (good + bad) / 2;
        const std::string found = faultOf(without(edits, std::span(parts).subspan(middle)), report);
        (found.empty() ? good : bad) = middle;
        if (!found.empty()) fault = found;
      }
      culprits.emplace_back(parts[good]).fault = fault;
      edits = without(edits, std::span(parts).subspan(good, 1));
      report = {};
    }
  } catch (const std::exception &error) {
    report = {.note = concat("it was not compared: ", error.what())};
  }
  return culprits;
}

void dropCulprit(const Culprit &culprit, Session &session, std::vector<Job> &jobs, std::list<ChainJob> &chains,
                 std::vector<LoopJob> &loops) {
  const auto dropped = [&](const std::string &what, const Location &where) {
    session.console.warning(concat(culprit.fault, ", so ", what, " is dropped"), where);
    return Reason{"its rewrite is dropped: " + culprit.fault, where};
  };
  if (const auto job = std::ranges::find(jobs, culprit.kernel, &Job::source); job != jobs.end()) {
    job->report.variants.clear();
    job->report.after.reset();
    job->report.launcher.clear();
    job->leaveAlone(dropped(concat("the rewrite of '", job->source->displayName, "'"), job->source->location));
  }
  for (ChainJob &chain : chains)
    if (&chain.chain == culprit.chain)
      chain.drop(dropped("the chain of " + join(chain.report.launches, ", "), chain.report.location));
  for (LoopJob &loop : loops) {
    if (loop.edit.loop != culprit.loop) continue;
    const rewrite::Rewrite rewrite = rewriteOf(std::exchange(loop.edit.ways, {}).at(0));
    loop.decline(rewrite, dropped("the rewrite of this loop", loop.report.location));
    for (Job *member : loop.members) member->findings.shipped.erase(rewrite);
    loop.report.schedule.clear();
    loop.report.times.reset();
  }
}

} // namespace warpsmith::tool
