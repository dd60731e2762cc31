#include "tool/plan/variants.h"

#include "rewriters/emit/print/print_cuda.h"
#include "runtime/compile/cache.h"
#include "support/text.h"
#include "tool/report/summary.h"
#include "tool/search/builder.h"

#include <algorithm>
#include <bit>
#include <span>

namespace warpsmith::tool {
namespace {

/// A parameter that the source leaves unnamed goes by its position.
std::string labelOf(const ir::Var &parameter) {
  return parameter->source.empty() ? concat("#", parameter->argument, "+", parameter->byteOffset) : parameter->source;
}

bool isFloatParameter(const ir::Var &parameter) { return !ir::isMemory(parameter) && ir::isFloat(parameter->type); }

/// All that the schedule could make, in an order that editing comments does not change.
std::vector<std::string> possibleApproximations(const ir::Kernel &kernel, const ir::Sample &sample,
                                                rewrite::Schedule schedule) {
  if (schedule.numerics != rewrite::Numerics::Fast) return {};
  schedule.approximations.reset();
  const std::map<std::string, Location> located = rewrite::applySchedule(kernel, sample, schedule).approximations;
  std::vector<std::string> names;
  for (const auto &entry : located) names.push_back(entry.first);
  std::ranges::stable_sort(
      names, {}, [&](const std::string &name) { return std::pair(located.at(name).file, located.at(name).line); });
  return names;
}

} // namespace

PlannedLaunch planOf(const ir::Kernel &kernel, const ir::Sample &sample) {
  PlannedLaunch launch{sample.grid, sample.block, sample.sharedBytes};
  for (const ir::Var &parameter : kernel.parameters) {
    if (sample.changing.contains(parameter)) launch.changing.insert(labelOf(parameter));
    if (isFloatParameter(parameter)) continue;
    launch.arguments[labelOf(parameter)] = sample.values.at(parameter).bits;
    if (sample.guessed.contains(parameter)) launch.guessed.insert(labelOf(parameter));
  }
  for (const ir::Allocation &allocation : sample.allocations)
    launch.allocations.push_back({allocation.address, allocation.bytes});
  return launch;
}

ir::Sample sampleOf(const PlannedLaunch &launch, const ir::Kernel &kernel) {
  ir::Sample sample{launch.grid, launch.block, launch.sharedBytes};
  for (const ir::Var &parameter : kernel.parameters) {
    const std::string label = labelOf(parameter);
    sample.values[parameter] = {ir::ref(parameter)->type, isFloatParameter(parameter) ? 0 : launch.arguments.at(label)};
    if (launch.guessed.contains(label)) sample.guessed.insert(parameter);
    if (launch.changing.contains(label)) sample.changing.insert(parameter);
  }
  for (const auto &[address, bytes] : launch.allocations) sample.allocations.push_back({address, bytes});
  return sample;
}

std::vector<ChainPlace> placesOf(const std::vector<std::string> &names, bool inLoop,
                                 const frontend::SourceFile &source) {
  std::vector<ChainPlace> places;
  const auto nameOf = [&](const frontend::SequenceLaunch &launch) {
    return source.kernels.at(launch.site.kernel).displayName;
  };
  for (const frontend::LaunchSequence &sequence : inLoop ? source.host.stepLoops : source.host.sequences)
    for (size_t first = 0; first + names.size() <= (inLoop ? 1 : sequence.launches.size()); ++first)
      if (std::ranges::equal(std::span(sequence.launches).subspan(first, names.size()), names, {}, nameOf))
        places.emplace_back(&sequence, first);
  return places;
}

PlannedVariant planOf(const rewrite::Variant &variant, const ir::Kernel &kernel, const ir::Sample &sample,
                      const std::optional<Times> &times) {
  PlannedVariant planned{
      .schedule = variant.schedule, .launch = planOf(kernel, sample), .times = times, .code = codeDigestOf(variant)};
  const std::vector<std::string> possible = possibleApproximations(kernel, sample, variant.schedule);
  for (size_t place = 0; place < possible.size(); ++place)
    if (variant.approximations.contains(possible[place])) planned.approximations.push_back(place);
  return planned;
}

rewrite::Variant variantOf(const PlannedVariant &planned, const ir::Kernel &kernel) {
  const ir::Sample sample = sampleOf(planned.launch, kernel);
  rewrite::Schedule schedule = planned.schedule;
  const std::vector<std::string> possible = possibleApproximations(kernel, sample, schedule);
  schedule.approximations.emplace();
  for (const size_t place : planned.approximations) schedule.approximations->insert(possible.at(place));
  return rewrite::applySchedule(kernel, sample, schedule);
}

std::string codeDigestOf(const rewrite::Variant &variant) {
  return runtime::digest(rewrite::printKernel(variant, "kernel", {})).substr(0, 16);
}

void noteSaving(rewrite::KernelEdit &edit, const ir::Sample &sample, const std::optional<Times> &times) {
  // About what a graph saves on a launch and the wait after it.
  constexpr double kLaunchMs = 0.01;
  if (!times || times->beforeMs - times->afterMs < kLaunchMs) return;
  double threads = kLaunchMs / (times->beforeMs - times->afterMs);
  for (size_t axis = 0; axis < 3; ++axis) threads *= static_cast<double>(sample.grid[axis]) * sample.block[axis];
  const uint64_t from = std::bit_floor(static_cast<uint64_t>(threads) | 1);
  edit.outrunsGraphFrom = edit.outrunsGraphFrom == 0 ? from : std::min(edit.outrunsGraphFrom, from);
}

std::string headlineOf(const std::string &kernelName, const rewrite::Variant &variant,
                       const std::optional<Times> &times, const std::string &device) {
  return concat("warpsmith: ", kernelName, variant.schedule.anyAlignment ? " at odd sizes" : "", ", ",
                times ? describe(*times) + " on " + device : "unmeasured and unverified", "; ", describe(variant));
}

} // namespace warpsmith::tool
