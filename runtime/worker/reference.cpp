#include "runtime/worker/reference.h"

#include <algorithm>
#include <llvm/ADT/STLExtras.h>
#include <utility>

namespace warpsmith::runtime {

Reference::Reference(const Gpu &gpu, const Arena &arena, const Case &definition, const BoundLaunch &launch,
                     Milliseconds limit)
    : gpu_(gpu), arena_(arena), data_(definition.data), uses_(arena.layout().usesByRegion(definition.buffers)),
      expected_(arena.layout().size()) {
  recordResult(launch, limit);
  // Two orders of a sum can come close, or agree, by chance. What never disagrees has to be matched exactly.
  constexpr int kRunsForNoise = 3, kRunsForAgreement = 16;
  constexpr std::chrono::seconds kLongestSearch(1);
  const auto needsMore = [&](int runs) {
    if (!std::ranges::any_of(uses_, &BufferUse::floatAtomics)) return runs == 0;
    return runs < kRunsForNoise || (runs < kRunsForAgreement && data_ == Data::Captured &&
                                    result_.selfDisagreement.empty() && runs * duration_ < kLongestSearch);
  };
  for (int runs = 0; needsMore(runs); ++runs) {
    const auto start = std::chrono::steady_clock::now();
    measureNoise(launch, limit);
    duration_ = std::chrono::steady_clock::now() - start;
  }
}

std::vector<Mismatch> Reference::runAndCompare(const BoundLaunch &launch, Milliseconds limit) const {
  arena_.prepare(arena_.working(), data_, uses_);
  launch.run(limit);
  return arena_.compare(expected_, uses_);
}

void Reference::recordResult(const BoundLaunch &launch, Milliseconds limit) {
  // Compared with its own input, the result shows what was written and how large it is.
  arena_.prepare(expected_, data_, uses_);
  for (const Mismatch &written : runAndCompare(launch, limit)) {
    // Such a write may as well land in memory that only one of two builds has.
    if (data_ != Data::Captured && written.elements > 0 && arena_.layout().regions()[baselines_.size()].isGuard)
      result_.failure = "it writes outside its buffers";
    baselines_.push_back({.use = uses_[baselines_.size()],
                          .magnitude = valueOf(Element::F64, written.largestMagnitude),
                          .elementsWritten = written.elements});
    result_.writes |= written.elements > 0;
  }
  gpu_.copy(expected_.address(), arena_.working().address(), arena_.layout().size());
}

void Reference::measureNoise(const BoundLaunch &launch, Milliseconds limit) {
  const std::vector<Mismatch> mismatches = runAndCompare(launch, limit);
  for (size_t index = 0; index < mismatches.size(); ++index) {
    if (mismatches[index].elements == 0) continue;
    const double noise = valueOf(Element::F64, mismatches[index].largestDistance);
    const bool explained = uses_[index].floatAtomics && isFloat(uses_[index].element) && isFinite(noise);
    if (explained) baselines_[index].noise = std::max(baselines_[index].noise, noise);
    result_.deterministic &= explained;

    const Difference difference = differenceIn(index, mismatches[index]);
    const auto earlier = std::ranges::find(result_.selfDisagreement, difference.address, &Difference::address);
    if (earlier == result_.selfDisagreement.end())
      result_.selfDisagreement.push_back(difference);
    else if (difference.error > earlier->error)
      *earlier = difference;
  }
}

bool Reference::findRoundingNoise(const BoundLaunch &launch, Milliseconds limit) {
  if (data_ != Data::Captured || std::exchange(wasNudged_, true)) return false;
  // A single sum may come out the same by chance.
  constexpr std::uint64_t kNudges = 3;
  bool found = false;
  for (std::uint64_t seed = 0; seed < kNudges; ++seed) {
    arena_.prepare(arena_.working(), data_, uses_);
    for (const auto &[use, region] : llvm::zip(uses_, arena_.layout().regions()))
      if (isFloat(use.element) && use.scramble && !use.writeOnly)
        gpu_.nudge(arena_.working().address() + region.offset, region.size, use.element, mix(seed + region.offset));
    double largestInput = 0;
    for (const auto &[use, nudged] : llvm::zip(uses_, arena_.compare(arena_.pristine(), uses_)))
      if (!use.writeOnly) largestInput = std::max(largestInput, valueOf(Element::F64, nudged.largestMagnitude));
    launch.run(limit);
    for (const auto &[baseline, moved] : llvm::zip(baselines_, arena_.compare(expected_, uses_))) {
      if (!isRoundingNoise(baseline, moved, largestInput)) continue;
      baseline.roundingNoise = std::max(baseline.roundingNoise, valueOf(Element::F64, moved.largestDistance));
      found = true;
    }
  }
  return found;
}

Difference Reference::differenceIn(size_t region, const Mismatch &mismatch) const {
  const Region &where = arena_.layout().regions()[region];
  const auto firstElementOf = [&](const DeviceBuffer &buffer) {
    std::uint64_t bits = 0;
    gpu_.download(&bits, buffer.address() + where.offset + mismatch.firstOffset, sizeOf(uses_[region].element));
    return bits;
  };
  return describeMismatch(arena_.layout(), where, mismatch, baselines_[region], firstElementOf(expected_),
                          firstElementOf(arena_.working()));
}

Verdict Reference::verify(const BoundLaunch &candidate, const Tolerance &tolerance, Milliseconds limit) const {
  if (!result_.deterministic)
    throw Error("the original disagrees with itself: " + result_.selfDisagreement.front().text);
  const std::vector<Mismatch> mismatches = runAndCompare(candidate, limit);
  Verdict verdict{.identical = true};
  for (size_t index = 0; index < mismatches.size(); ++index) {
    const Mismatch &mismatch = mismatches[index];
    verdict.identical &= mismatch.elements == 0;
    if (!isTolerated(mismatch, baselines_[index], tolerance))
      verdict.differences.push_back(differenceIn(index, mismatch));
    else if (isFloat(uses_[index].element) && !uses_[index].unobserved &&
             (tolerance.exact || baselines_[index].roundingNoise == 0))
      verdict.largestError = std::max(verdict.largestError, errorOf(mismatch, baselines_[index]));
  }
  return verdict;
}

} // namespace warpsmith::runtime
