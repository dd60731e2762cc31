#include "tool/flow/write_plan.h"

#include "tool/flow/raw_kernels.h"
#include "tool/flow/resume.h"
#include "tool/plan/apply_loops.h"
#include "tool/plan/key.h"
#include "tool/plan/variants.h"

namespace warpsmith::tool {
namespace {

PlannedKernel plannedKernel(const Session &session, const Job &job) {
  PlannedKernel kernel{job.source->displayName, keyOf(*job.source, session.toolchain),
                       session.gpu ? session.device.name : ""};
  for (const Choice &choice : job.choices)
    kernel.variants.push_back(planOf(choice.variant(), *job.kernel, choice.tunedOn.sample, choice.times));
  return kernel;
}

PlannedChain plannedChain(const Session &session, const ChainJob &job) {
  PlannedChain chain{.rewrites = job.options.allowed,
                     .isEager = job.options.isEager,
                     .packsFirst = job.options.packsFirst,
                     .mayHalve = job.options.mayHalve,
                     .times = job.report.times};
  std::erase_if(chain.rewrites, [](rewrite::Rewrite rewrite) {
    return rewrite != rewrite::Rewrite::Specialize && rewrite != rewrite::Rewrite::FuseKernels &&
           rewrite != rewrite::Rewrite::Pack;
  });
  for (size_t i = 0; i < job.members.size(); ++i) {
    const rewrite::Stage &stage = job.stages.stages[i];
    const frontend::KernelSource &source = *job.members[i]->source;
    chain.stages.push_back({source.displayName, keyOf(source, session.toolchain), planOf(*stage.kernel, stage.sample)});
  }
  if (job.chain.stepping) chain.march = job.chain.stepping->march;
  const std::vector<ChainPlace> places = placesOf(job.report.launches, chain.march.has_value(), session.source);
  chain.occurrence = std::ranges::find(places, ChainPlace{job.sequence, job.chain.first}) - places.begin();
  for (const Job &generated : job.jobs) chain.kernels.push_back(plannedKernel(session, generated));
  return chain;
}

} // namespace

void writePlan(const Session &session, const std::vector<Job> &jobs, const std::list<ChainJob> &chains,
               const std::vector<LoopJob> &loops, const Report &report) {
  const Options &options = session.options;
  PlannedSource source{.file = Plan{options.plan}.nameOf(options.source),
                       .architecture = session.toolchain.architecture,
                       .pinned = report.transfers.pinned,
                       .overlappedLoops = report.transfers.overlapped.size(),
                       .forwarded = report.forwarded};
  for (const Job &job : jobs) source.kernels.push_back(plannedKernel(session, job));
  for (const ChainJob &chain : chains)
    if (!chain.isDropped) source.chains.push_back(plannedChain(session, chain));
  for (const LoopJob &loop : loops) {
    if (loop.edit.ways.empty()) continue;
    PlannedLoop &planned = source.loops.emplace_back(planOf(loop.edit, session.source, session.toolchain));
    planned.times = loop.report.times;
    planned.device = session.gpu ? session.device.name : "";
    for (const rewrite::Rewrite rewrite : {rewrite::Rewrite::Specialize, rewrite::Rewrite::Unstage})
      if (options.allowed.contains(rewrite)) planned.rewrites.insert(rewrite);
  }
  if (!options.rawCubin.empty())
    source.raw = describeRawKernels(session, jobs);
  else if (options.isPart)
    noteSearches(session, jobs, source);
  updatePlan(options.plan, std::move(source), !options.kernels.empty());
}

} // namespace warpsmith::tool
