// References are kept by their probe's label, so each is computed once for all candidates.
#include "tool/measure/replay.h"

#include "rewriters/emit/print/print_cuda.h"
#include "support/text.h"
#include "tool/measure/launches.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

std::string_view nameOf(runtime::Data data) {
  if (data == runtime::Data::Captured) return "captured data";
  return data == runtime::Data::Scrambled ? "scrambled data" : "special values";
}

std::string describe(const runtime::CaseResult &result) {
  if (!result.failure.empty()) return "failed: " + result.failure;
  if (!result.deterministic) return "disagrees with itself";
  return result.writes ? "ok" : "writes nothing";
}

} // namespace

Probe makeProbe(std::string_view launch, ir::Sample sample, runtime::Data data) {
  return {concat(launch, ", ", nameOf(data)), std::move(sample), data};
}

runtime::Code plainCode(Builder &builder, const ir::Kernel &kernel, const runtime::CapturedLaunch &captured) {
  runtime::Code code{.file = builder.compilePlain(kernel), .name = kCandidateName};
  for (const ir::Var &global : globalsOf(kernel))
    if (const runtime::Allocation *variable = capturedVariable(captured, global))
      code.globals[rewrite::candidateGlobalName(global)] = variable->symbol;
  return code;
}

Replay::Replay(Gpu &gpu, Console &console, const runtime::Capture &capture, const runtime::CapturedLaunch &captured,
               runtime::Code original, std::vector<runtime::BufferUse> buffers, const std::vector<uint64_t> &cuts)
    : gpu_(gpu), console_(console), captured_(captured), original_(std::move(original)), buffers_(std::move(buffers)) {
  const Phase phase(console, "load the launch");
  runtime::CapturedLaunch inPieces = captured;
  for (runtime::Allocation &allocation : inPieces.allocations)
    for (const uint64_t cut : cuts)
      if (allocation.symbol.empty() && allocation.contains(cut)) allocation.cuts.push_back(cut);
  if (const std::string failure = gpu.load(capture, inPieces); !failure.empty())
    throw Error("its launch cannot be replayed: " + failure);
  matchCache();
}

void Replay::matchCache() {
  // The capture itself warms the cache for a first launch, and longer launches go through more than it holds.
  constexpr uint64_t kFewestLaunches = 3;
  constexpr double kLongestMs = 0.2;
  // What two events add to a kernel's own time, and the least that the cache must matter.
  constexpr double kEventsMs = 0.0025, kLeastRatio = 1.1;
  gpu_.keepCacheWarm(false);
  const double inProgram = captured_.meanMs();
  if (captured_.count < kFewestLaunches || inProgram <= 0 || inProgram > kLongestMs) return;
  const runtime::Launch launch = runtime::asCaptured(captured_, original_);
  const double cold = gpu_.time(launch).medianMs;
  gpu_.keepCacheWarm(true);
  const double warm = gpu_.time(launch).medianMs;
  // The cache may matter only once a rewrite has taken other work away. A launch that fits it then counts as warm.
  uint64_t bytes = 0;
  for (const runtime::Allocation &allocation : captured_.allocations) bytes += allocation.size;
  isWarm_ = warm > 0 && (cold > warm * kLeastRatio ? inProgram + kEventsMs < (cold + warm) / 2
                                                   : bytes <= gpu_.device().l2Bytes / 2);
  gpu_.keepCacheWarm(isWarm_);
  console_.log(concat("  timed with a ", isWarm_ ? "warm" : "cold", " cache: ", inProgram, " ms in the program, ", warm,
                      " warm, ", cold, " cold"));
}

bool Replay::hasFloatAtomics() const { return std::ranges::any_of(buffers_, &runtime::BufferUse::floatAtomics); }

runtime::Launch Replay::original(const ir::Sample &sample) const {
  return tool::launchOf(original_, captured_, sample);
}

std::optional<runtime::Launch> Replay::launchOf(const Candidate &candidate, const ir::Sample &sample) const {
  const std::optional<rewrite::ConcreteLaunch> launch = rewrite::launchFor(candidate.variant, sample);
  if (!launch) return std::nullopt;
  if (!candidate.variant.schedule.keepsKernel)
    return tool::launchOf({.file = candidate.cubin, .name = kCandidateName}, captured_, candidate.variant, *launch);
  runtime::Launch regrouped = original(sample);
  regrouped.grid = launch->grid;
  regrouped.block = launch->block;
  return regrouped;
}

const runtime::CaseResult &Replay::reference(const Probe &probe) {
  if (const auto known = references_.find(probe.label); known != references_.end()) return known->second;
  const runtime::CaseResult result = gpu_.defineCase({original(probe.sample), probe.data, buffers_});
  console_.log(concat("  reference on ", probe.label, ": ", describe(result)));
  return references_.emplace(probe.label, result).first->second;
}

bool Replay::canJudge(const Probe &probe) {
  const runtime::CaseResult &result = reference(probe);
  return result.failure.empty() && result.deterministic;
}

runtime::Verdict Replay::verify(const Probe &probe, const runtime::Launch &launch,
                                const runtime::Tolerance &tolerance) {
  runtime::Verdict verdict = gpu_.verify(reference(probe).id, launch, tolerance);
  // Float atomics have no order on paper, but those of one warp may take the same order in every run.
  if (verdict.passed() && verdict.largestError > 0 && tolerance.exact && probe.data == runtime::Data::Captured &&
      reference(probe).selfDisagreement.empty())
    verdict.failure =
        "it rounds sums of float atomics differently, where every run of the original gives the same bits";
  if (!verdict.passed()) verdict.failure = concat("on ", probe.label, ": ", verdict.text());
  return verdict;
}

std::vector<Lap> Replay::race(const ir::Sample &sample, std::vector<runtime::Launch> launches) {
  launches.insert(launches.begin(), original(sample));
  std::vector<Lap> laps;
  for (const runtime::Timing &timing : gpu_.timeInterleaved(launches)) {
    if (!timing.failure.empty()) throw Error("timing failed: " + timing.failure);
    laps.push_back({timing.medianMs, timing.spread});
  }
  return laps;
}

} // namespace warpsmith::tool
