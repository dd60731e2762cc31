// Each contraction is tried on the kernel as written, so that nothing else can explain a difference.
#include "tool/tune/find_contraction.h"

#include "support/text.h"
#include "tool/tune/space.h"

namespace warpsmith::tool {
namespace {

constexpr size_t kMostContractions = 32;

/// A weight of 1, or a width that is a power of two, makes products exact, and so hides whether they were fused.
std::vector<Probe> tellingProbes(const Workplace &place) {
  std::vector<Probe> probes = derivedProbes(place.job, place.launch);
  probes.insert(probes.begin(),
                {place.launch.probe(runtime::Data::Captured), place.launch.probe(runtime::Data::Scrambled)});
  if (const Probe odd = oddProbe(place.job, place.launch); odd.label != probes.front().label) probes.push_back(odd);
  return probes;
}

/// Nothing if it matches.
std::string mismatchOf(const Workplace &place, const Candidate &candidate) {
  if (!candidate.failure.empty()) return candidate.failure;
  if (!candidate.launch) return "its checks turn the launch away";
  for (const Probe &probe : tellingProbes(place)) {
    const std::optional<runtime::Launch> launch = place.replay.launchOf(candidate, probe.sample);
    if (!launch || !place.replay.canJudge(probe)) continue;
    const runtime::Verdict verdict = place.replay.verify(probe, *launch, {true, place.session.options.tolerance});
    if (!verdict.passed()) return verdict.failure;
  }
  return "";
}

} // namespace

rewrite::Contraction findContraction(const Workplace &place) {
  const ir::Kernel &kernel = *place.job.kernel;
  Console &console = place.session.console;
  const std::vector<rewrite::Contraction> likely =
      rewrite::likelyContractions(kernel, place.session.toolchain.fusesMultiplyAdd, kMostContractions);
  if (likely.at(0).empty()) return {};

  const Phase phase(console, "find the contraction");
  std::vector<Order> orders;
  for (size_t i = 0; i < likely.size(); ++i) {
    // The first is nearly always right, so the others are only built once it has failed.
    for (size_t next = orders.size(); next < (i == 0 ? 1 : likely.size()); ++next)
      orders.push_back(place.builder.order(kernel, place.launch.sample, {.contraction = likely[next]}));
    const std::string mismatch = mismatchOf(place, orders[i].take());
    console.log(concat("  contraction ", i + 1, " of ", likely.size(), ": ", mismatch.empty() ? "matches" : mismatch));
    if (mismatch.empty()) return likely[i];
  }
  return {};
}

} // namespace warpsmith::tool
