#include "tool/flow/resume.h"

#include "rewriters/pipeline/passes.h"
#include "runtime/compile/cache.h"
#include "support/text.h"
#include "tool/plan/apply.h"
#include "tool/plan/key.h"
#include "tool/plan/variants.h"

namespace warpsmith::tool {
namespace {

std::string searchDigest(const Session &session, const Job &job) {
  const Options &options = session.options;
  std::set<std::string> launches;
  for (const ObservedLaunch &launch : job.launches) {
    std::string text;
    for (size_t axis = 0; axis < 3; ++axis)
      text += concat(launch.sample.grid.at(axis), " ", launch.sample.block.at(axis), " ");
    for (const ir::Var &parameter : job.kernel->parameters)
      if (!ir::isMemory(parameter) && !ir::isFloat(parameter->type))
        text += concat(launch.sample.values.at(parameter).bits, " ");
    launches.insert(text);
  }
  std::string text = concat(job.source->displayName, keyOf(*job.source, session.toolchain), session.device.name,
                            session.gpu != nullptr, static_cast<int>(options.numerics), " ", options.tolerance,
                            join({launches.begin(), launches.end()}, ";"));
  for (const rewrite::RewriteSet *set : {&options.allowed, &options.forced})
    for (const rewrite::Rewrite one : *set) text += concat(set == &options.forced ? "+" : " ", rewrite::nameOf(one));
  return runtime::digest(text).substr(0, 16);
}

PlannedSource earlierEntry(const Session &session) {
  if (!std::filesystem::exists(session.options.plan)) return {};
  const Plan plan = readPlan(session.options.plan);
  for (const PlannedSource *entry : entriesFor(plan, session.options.source))
    if (entry->architecture == session.toolchain.architecture) return *entry;
  return {};
}

/// A chain has to beat its stages' launchers, so those have to be at hand.
bool mayJoinChain(const frontend::SourceFile &source, const frontend::KernelSource &kernel) {
  for (const auto *sequences : {&source.host.sequences, &source.host.stepLoops})
    for (const frontend::LaunchSequence &sequence : *sequences)
      for (const frontend::SequenceLaunch &launch : sequence.launches)
        if (&source.kernels.at(launch.site.kernel) == &kernel) return true;
  return false;
}

} // namespace

void resume(const Session &session, std::vector<Job> &jobs) {
  const PlannedSource earlier = earlierEntry(session);
  for (Job &job : jobs) {
    if (job.isLeftAlone() || mayJoinChain(session.source, *job.source) ||
        !earlier.searches.contains(searchDigest(session, job)))
      continue;
    job.isSettled = true;
    job.leaveAlone(kSettled);
  }
}

void noteSearches(const Session &session, const std::vector<Job> &jobs, PlannedSource &entry) {
  const PlannedSource earlier = earlierEntry(session);
  for (const Job &job : jobs) {
    if (job.isSettled || !job.choices.empty() || (!job.doubt && job.report.candidatesTried > 0))
      entry.searches.insert(searchDigest(session, job));
    // What another program of the project launches keeps its tuning too.
    if (!job.isSettled && !(session.gpu && job.report.launches == 0)) continue;
    for (const PlannedKernel &kernel : earlier.kernels)
      if (kernel.name == job.source->displayName && kernel.key == keyOf(*job.source, session.toolchain))
        entry.kernels.push_back(kernel);
  }
}

} // namespace warpsmith::tool
