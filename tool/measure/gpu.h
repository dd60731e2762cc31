// The GPU as the flow sees it, so that tests can put a scripted one in its place.
#pragma once

#include "runtime/replay/requests.h"
#include "runtime/replay/results.h"

#include <memory>

namespace warpsmith::tool {

/// Each method means what runtime::Replayer's does.
class Gpu {
public:
  virtual ~Gpu() = default;

  virtual const runtime::DeviceInfo &device() const = 0;
  virtual std::string load(const runtime::Capture &capture, const runtime::CapturedLaunch &launch) = 0;
  virtual runtime::CaseResult defineCase(const runtime::Case &definition) = 0;
  virtual runtime::Verdict verify(unsigned caseId, const runtime::Launch &candidate,
                                  const runtime::Tolerance &tolerance) = 0;
  /// Whether the times that follow are taken with a warm L2 cache.
  virtual void keepCacheWarm(bool isWarm) = 0;
  virtual runtime::Timing time(const runtime::Launch &launch) = 0;
  virtual std::vector<runtime::Timing> timeInterleaved(const std::vector<runtime::Launch> &launches) = 0;
  virtual runtime::Counters counters(const runtime::Launch &launch) = 0;
  /// Spares the first call of counters() its set-up.
  virtual void prepareCounters() {}
  virtual runtime::LaunchedKernels launchedKernels(const runtime::Launch &launch) = 0;
};

/// Starts the worker process. Throws Error, with the cause, if there is no usable GPU.
std::unique_ptr<Gpu> openGpu(const std::filesystem::path &toolkit);

} // namespace warpsmith::tool
