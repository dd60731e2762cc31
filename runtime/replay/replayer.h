// Replays captured launches on the GPU, in a worker process, to verify, time and profile other code for them.
// A crash, GPU fault or hang costs one request: its result has a `failure`, and the next finds the state restored.
#pragma once

#include "runtime/replay/requests.h"
#include "runtime/replay/results.h"

#include <memory>

namespace warpsmith::runtime {

/// For one thread at a time.
class Replayer {
public:
  /// Starts the worker, which takes about a second. Throws Error, with the cause, if there is no usable GPU.
  explicit Replayer(const std::filesystem::path &toolkit);
  ~Replayer();

  const DeviceInfo &device() const;

  /// Why hardware counters cannot be read; empty if they can.
  std::string countersObstacle();

  /// Puts a captured launch's memory on the device, in place of the last and of its cases. Everything below runs
  /// over it. Returns why it could not, or an empty string.
  [[nodiscard]] std::string load(const Capture &capture, const CapturedLaunch &launch);

  /// Runs the reference, twice or more, and keeps its result.
  CaseResult defineCase(const Case &definition);

  /// Runs `candidate` on the case's data, and compares all memory with the reference's result.
  Verdict verify(unsigned caseId, const Launch &candidate, const Tolerance &tolerance = {});

  /// Times a launch on the captured data, with a cold L2 cache and without launch latency.
  Timing time(const Launch &launch, const Repeats &repeats = {});

  /// Times each in turn; one's failure leaves the others' results alone.
  std::vector<Timing> timeEach(const std::vector<Launch> &launches, const Repeats &repeats = {});

  /// Times them in alternation, so that drift touches all alike. One's failure is every one's.
  std::vector<Timing> timeInterleaved(const std::vector<Launch> &launches, const Repeats &repeats = {});

  /// Profiles a launch on the captured data. Of a library entry's kernels, the longest is reported.
  Counters counters(const Launch &launch);

  /// Which kernels a launch would run; none is run.
  LaunchedKernels launchedKernels(const Launch &launch);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace warpsmith::runtime
