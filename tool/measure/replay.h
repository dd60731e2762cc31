// One captured launch on the GPU, against which other code is verified and timed.
#pragma once

#include "tool/measure/gpu.h"
#include "tool/report/console.h"
#include "tool/search/builder.h"
#include "tool/search/strategy.h"

namespace warpsmith::tool {

/// A launch over the captured allocations, and the data that they hold for it.
struct Probe {
  /// Tells it from the launch's other probes, as in "width=1023, scrambled data".
  std::string label;
  ir::Sample sample;
  runtime::Data data = runtime::Data::Captured;
};

Probe makeProbe(std::string_view launch, ir::Sample sample, runtime::Data data);

/// The kernel as it is, which takes the original's arguments. Throws Error if it does not compile.
runtime::Code plainCode(Builder &builder, const ir::Kernel &kernel, const runtime::CapturedLaunch &captured);

/// A Gpu holds one launch at a time, so a Replay is valid until the next is made.
class Replay {
public:
  /// `original` is nvcc's build of the kernel, and `cuts` are as in runtime::Allocation. Throws Error if the launch
  /// cannot be loaded.
  Replay(Gpu &gpu, Console &console, const runtime::Capture &capture, const runtime::CapturedLaunch &captured,
         runtime::Code original, std::vector<runtime::BufferUse> buffers, const std::vector<uint64_t> &cuts = {});

  const runtime::CapturedLaunch &captured() const { return captured_; }
  Gpu &gpu() { return gpu_; }
  bool hasFloatAtomics() const;
  bool isWarm() const { return isWarm_; }

  runtime::Launch original(const ir::Sample &sample) const;
  /// Nothing if the candidate's launcher would turn the sample away.
  std::optional<runtime::Launch> launchOf(const Candidate &candidate, const ir::Sample &sample) const;

  /// What the original does on the probe. It is run when first asked for.
  const runtime::CaseResult &reference(const Probe &probe);
  /// Whether the original ran and agreed with itself there.
  bool canJudge(const Probe &probe);
  /// `probe` must be one that it can judge. The verdict's failure is set whenever it did not pass.
  runtime::Verdict verify(const Probe &probe, const runtime::Launch &launch, const runtime::Tolerance &tolerance);

  /// Times the original and then each launch, interleaved. Throws Error if one fails.
  std::vector<Lap> race(const ir::Sample &sample, std::vector<runtime::Launch> launches);

private:
  /// Has launches timed with the cache as the program had it for this one.
  void matchCache();

  Gpu &gpu_;
  Console &console_;
  const runtime::CapturedLaunch &captured_;
  runtime::Code original_;
  std::vector<runtime::BufferUse> buffers_;
  std::map<std::string, runtime::CaseResult> references_;
  bool isWarm_ = false;
};

} // namespace warpsmith::tool
