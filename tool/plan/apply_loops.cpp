#include "tool/plan/apply_loops.h"

#include "tool/host/loop_jobs.h"
#include "tool/plan/key.h"
#include "tool/plan/variants.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

std::vector<std::string> namesIn(const frontend::HeldLoop &loop, const frontend::SourceFile &source) {
  std::vector<std::string> names;
  for (const size_t kernel : loop.kernels()) names.push_back(source.kernels[kernel].displayName);
  return names;
}

std::vector<const frontend::HeldLoop *> loopsOver(const std::vector<std::string> &names,
                                                  const frontend::SourceFile &source) {
  std::vector<const frontend::HeldLoop *> loops;
  for (const frontend::HeldLoop &loop : source.host.heldLoops)
    if (namesIn(loop, source) == names) loops.push_back(&loop);
  return loops;
}

} // namespace

PlannedLoop planOf(const rewrite::LoopEdit &edit, const frontend::SourceFile &source,
                   const frontend::Toolchain &toolchain) {
  PlannedLoop planned{.kernels = namesIn(*edit.loop, source), .isForced = edit.isForced};
  const std::vector<const frontend::HeldLoop *> loops = loopsOver(planned.kernels, source);
  planned.occurrence = std::ranges::find(loops, edit.loop) - loops.begin();
  const std::optional<rewrite::JoinedSteps> &joined = edit.ways.at(0);
  if (!joined) return planned;
  for (const auto &[position, stage] : joined->cycle) {
    const frontend::KernelSource &kernel = source.kernels[position];
    planned.cycle.push_back({kernel.displayName, keyOf(kernel, toolchain), planOf(*stage.kernel, stage.sample)});
    planned.isPinned &= !kernel.unpinnable;
  }
  planned.shape = joined->shape;
  planned.leastLaunches = joined->leastLaunches;
  return planned;
}

std::optional<rewrite::LoopEdit> editOf(const PlannedLoop &planned, const frontend::SourceFile &source,
                                        const frontend::Toolchain &toolchain) {
  const std::vector<const frontend::HeldLoop *> loops = loopsOver(planned.kernels, source);
  if (planned.occurrence >= loops.size()) return std::nullopt;
  rewrite::LoopEdit edit{loops[planned.occurrence],
                         {std::nullopt},
                         headlineOf(planned.kernels, planned.times, planned.device),
                         planned.isForced};
  if (planned.cycle.empty()) return edit;
  const std::set<size_t> kernels = edit.loop->kernels();
  rewrite::Cycle cycle;
  for (const PlannedStage &stage : planned.cycle) {
    const auto position = std::ranges::find_if(kernels, [&](size_t at) {
      const frontend::KernelSource &kernel = source.kernels[at];
      return kernel.displayName == stage.name && keyOf(kernel, toolchain) == stage.key &&
             !(planned.isPinned && kernel.unpinnable);
    });
    if (position == kernels.end()) return std::nullopt;
    const ir::Kernel *kernel = source.kernels[*position].ir();
    cycle.push_back({*position, {kernel, sampleOf(stage.launch, *kernel)}});
  }
  rewrite::JoinOptions options = joinOptionsFor(source, planned.rewrites);
  options.leastLaunches = planned.leastLaunches;
  try {
    edit.ways[0] = rewrite::joinCycle(cycle, options, planned.shape);
  } catch (const rewrite::Refusal &) {
    return std::nullopt;
  }
  return edit;
}

} // namespace warpsmith::tool
