// The result of a case's reference launch, and the comparison of candidates with it.
#pragma once

#include "runtime/memory/judge.h"
#include "runtime/worker/bound_launch.h"

namespace warpsmith::runtime {

class Reference {
public:
  /// Runs `launch`, which is the definition's, several times.
  Reference(const Gpu &gpu, const Arena &arena, const Case &definition, const BoundLaunch &launch, Milliseconds limit);

  const CaseResult &result() const { return result_; }
  /// A bound on the time of one run.
  Milliseconds duration() const { return duration_; }

  /// Runs `launch`, the definition's, on captured data with other last bits. Returns whether that shows results to be
  /// rounding noise, which a tolerance then allows for. Only the first call does anything.
  bool findRoundingNoise(const BoundLaunch &launch, Milliseconds limit);

  Verdict verify(const BoundLaunch &candidate, const Tolerance &tolerance, Milliseconds limit) const;

private:
  std::vector<Mismatch> runAndCompare(const BoundLaunch &launch, Milliseconds limit) const;
  void recordResult(const BoundLaunch &launch, Milliseconds limit);
  void measureNoise(const BoundLaunch &launch, Milliseconds limit);
  Difference differenceIn(size_t region, const Mismatch &mismatch) const;

  const Gpu &gpu_;
  const Arena &arena_;
  Data data_;
  std::vector<BufferUse> uses_;
  std::vector<Baseline> baselines_;
  DeviceBuffer expected_;
  CaseResult result_;
  Milliseconds duration_{};
  bool wasNudged_ = false;
};

} // namespace warpsmith::runtime
