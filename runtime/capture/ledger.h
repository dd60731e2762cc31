// Decides which of a run's launches are kept, and adds up counts and times. Not thread-safe.
#pragma once

#include "runtime/capture/manifest.h"

#include <map>
#include <unordered_map>

namespace warpsmith::runtime {

/// Ties a launch call to the report of its run.
using CallId = std::uint32_t;

/// Equal for launches that differ in their pointers alone.
std::string keyOf(const CapturedLaunch &launch);

class Ledger {
public:
  explicit Ledger(unsigned launchesPerKernel) : launchesPerKernel_(launchesPerKernel) {}

  /// Counts a launch call. Returns true if the launch was kept as a new one, which complete() may then replace with
  /// its snapshot. A launch that is `provisional` cannot have one now, and gives way to a later one that can.
  bool admit(const std::string &kernel, CallId call, const CapturedLaunch &launch, bool provisional);
  void complete(CallId call, CapturedLaunch snapshot, const std::string &cubin);

  /// Takes back a call that the driver refused.
  void retract(CallId call);

  /// Counts a run on the GPU. Those from graphs come with calls that were never admitted.
  void addRun(const std::string &kernel, CallId call, double ms);

  std::vector<CapturedKernel> kernels() const;

private:
  struct Kept {
    CapturedLaunch launch;
    std::string key;
    double size = 0;
    bool provisional = false;
  };

  struct Kernel {
    /// Its count is of runs, and its launches are in `kept`.
    CapturedKernel totals;
    std::uint64_t calls = 0;
    /// By serial number, which is never reused.
    std::map<std::uint64_t, Kept> kept;
  };

  struct Call {
    size_t kernel = 0;
    /// 0 for a launch that was not kept.
    std::uint64_t serial = 0;
  };

  size_t indexOf(const std::string &kernel);
  bool makeRoom(Kernel &kernel, const CapturedLaunch &launch, bool provisional) const;
  CapturedLaunch *launchOf(CallId call);

  unsigned launchesPerKernel_;
  std::uint64_t lastSerial_ = 0;
  std::vector<Kernel> kernels_;
  std::unordered_map<std::string, size_t> indices_;
  /// Those whose runs are not reported yet.
  std::unordered_map<CallId, Call> calls_;
};

} // namespace warpsmith::runtime
