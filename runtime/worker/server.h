// Answers a Replayer's requests, and holds what lasts between them.
#pragma once

#include "runtime/worker/profiler.h"
#include "runtime/worker/reference.h"

namespace warpsmith::runtime {

class Server {
public:
  const DeviceInfo &device() const { return gpu_.info(); }

  Reply answer(const Request &request);

private:
  std::monostate serve(const LoadRequest &request);
  CaseResult serve(const CaseRequest &request);
  Verdict serve(const VerifyRequest &request);
  std::vector<Timing> serve(const TimeRequest &request);
  Counters serve(const CountersRequest &request);
  LaunchedKernels serve(const KernelsRequest &request);

  const Arena &arena() const;
  BoundLaunch bind(const Launch &launch) { return {gpu_, arena(), loader_, launch}; }
  Reference &referenceFor(const CaseRequest &request);
  /// How long a run may take before it counts as hung.
  Milliseconds referenceLimit() const;
  Milliseconds candidateLimit() const;

  Gpu gpu_;
  Loader loader_;
  std::optional<Arena> arena_;
  std::map<unsigned, Reference> references_;
  std::optional<Profiler> profiler_;
  /// The longest that the original is known to take on the loaded memory, or 0.
  Milliseconds usual_{};
};

} // namespace warpsmith::runtime
