#include "tool/plan/apply_loops.h"

#include "rewriters/loops/butterflies.h"
#include "rewriters/loops/recurrence.h"
#include "tool/host/loop_jobs.h"
#include "tool/plan/key.h"
#include "tool/plan/variants.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

using Way = PlannedLoop::Way;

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

/// Returns the launches that it was made from.
std::vector<rewrite::Step> describeWay(const rewrite::Way &way, PlannedLoop &planned) {
  if (const auto *joined = std::get_if<rewrite::JoinedSteps>(&way)) {
    planned.way = Way::Joined;
    planned.shape = joined->shape;
    planned.leastLaunches = joined->leastLaunches;
    return joined->cycle;
  }
  if (const auto *steps = std::get_if<rewrite::BlockSteps>(&way)) {
    planned.way = steps->form == rewrite::BlockSteps::Form::Butterflies ? Way::Butterflies : Way::Recurrence;
    return steps->samples;
  }
  std::vector<rewrite::Step> samples;
  if (const auto *resident = std::get_if<rewrite::Resident>(&way)) {
    planned.way = Way::Resident;
    for (const rewrite::Resident::Part &part : resident->parts) samples.push_back(part.sample);
  }
  return samples;
}

/// Null if the stage is a kernel's.
const ir::Kernel *copyOf(const PlannedStage &stage) {
  for (auto type = ir::Type::Bool; type <= ir::Type::F64; type = static_cast<ir::Type>(static_cast<int>(type) + 1))
    if (stage.name.empty() && stage.key == ir::spelling(type)) return &rewrite::copyingKernel(type);
  return nullptr;
}

} // namespace

PlannedLoop planOf(const rewrite::LoopEdit &edit, const frontend::SourceFile &source,
                   const frontend::Toolchain &toolchain) {
  PlannedLoop planned{.kernels = namesIn(*edit.loop, source), .isForced = edit.isForced};
  const std::vector<const frontend::HeldLoop *> loops = loopsOver(planned.kernels, source);
  planned.occurrence = std::ranges::find(loops, edit.loop) - loops.begin();
  for (const auto &[position, stage] : describeWay(edit.ways.at(0), planned)) {
    PlannedStage &added = planned.cycle.emplace_back(PlannedStage{.launch = planOf(*stage.kernel, stage.sample)});
    if (position == rewrite::Step::kCopy) {
      added.key = ir::spelling(stage.kernel->parameters[0]->type);
      continue;
    }
    const frontend::KernelSource &kernel = source.kernels[position];
    added.name = kernel.displayName;
    added.key = keyOf(kernel, toolchain);
    planned.isPinned &= !kernel.unpinnable;
  }
  return planned;
}

std::optional<rewrite::LoopEdit> editOf(const PlannedLoop &planned, const frontend::SourceFile &source,
                                        const frontend::Toolchain &toolchain) {
  const std::vector<const frontend::HeldLoop *> loops = loopsOver(planned.kernels, source);
  if (planned.occurrence >= loops.size()) return std::nullopt;
  rewrite::LoopEdit edit{loops[planned.occurrence],
                         {rewrite::Replayed()},
                         headlineOf(planned.kernels, planned.times, planned.device),
                         planned.isForced};
  if (planned.way == Way::Graph) return edit;
  const std::set<size_t> kernels = edit.loop->kernels();
  rewrite::Cycle cycle;
  for (const PlannedStage &stage : planned.cycle) {
    if (const ir::Kernel *copy = copyOf(stage)) {
      cycle.push_back({rewrite::Step::kCopy, {copy, sampleOf(stage.launch, *copy)}});
      continue;
    }
    const auto position = std::ranges::find_if(kernels, [&](size_t at) {
      const frontend::KernelSource &kernel = source.kernels[at];
      return kernel.displayName == stage.name && keyOf(kernel, toolchain) == stage.key &&
             !(planned.isPinned && kernel.unpinnable);
    });
    if (position == kernels.end()) return std::nullopt;
    const ir::Kernel *kernel = source.kernels[*position].ir();
    cycle.push_back({*position, {kernel, sampleOf(stage.launch, *kernel)}});
  }
  if (cycle.size() < (planned.way == Way::Recurrence ? 2 : 1)) return std::nullopt;
  rewrite::JoinOptions options = joinOptionsFor(source, planned.rewrites);
  options.leastLaunches = planned.leastLaunches;
  try {
    if (planned.way == Way::Joined) edit.ways[0] = rewrite::joinCycle(cycle, options, planned.shape);
    if (planned.way == Way::Butterflies) edit.ways[0] = rewrite::keepButterfliesInBlocks(cycle, options.chain);
    if (planned.way == Way::Recurrence) edit.ways[0] = rewrite::keepRecurrenceInBlocks(cycle, options.chain);
    if (planned.way == Way::Resident) edit.ways[0] = rewrite::makeResident(cycle, options.chain);
  } catch (const rewrite::Refusal &) {
    return std::nullopt;
  }
  return edit;
}

} // namespace warpsmith::tool
