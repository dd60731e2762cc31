// What a Replayer answers. Wherever `failure` is not empty, it says what went wrong and the other fields mean nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpsmith::runtime {

struct DeviceInfo {
  std::string name;
  /// As in "sm_90".
  std::string arch;
  /// The newest CUDA that the driver supports, as in 13000.
  int driverVersion = 0;
  unsigned multiprocessors = 0;
  unsigned maxThreadsPerMultiprocessor = 0;
  std::uint64_t l2Bytes = 0;
  std::uint64_t memoryBytes = 0;
  double clockHz = 0;
  double peakBytesPerSecond = 0;
  unsigned sharedPerMultiprocessor = 0;
};

/// How one buffer differs between two runs.
struct Difference {
  /// The allocation's captured address, and its symbol if it is a variable.
  std::uint64_t address = 0;
  std::string symbol;
  /// The bytes are in a guard band beside the allocation.
  bool outOfBounds = false;
  /// The first differing element, in bytes from the allocation's start.
  std::int64_t firstOffset = 0;
  std::uint64_t elements = 0;
  /// For floats, the largest error over the largest magnitude written; for integers, the largest error.
  double error = 0;
  /// All of that in words, with the first pair of values.
  std::string text;
};

struct CaseResult {
  std::string failure;
  /// Names the case to verify(), until the next load().
  unsigned id = 0;
  /// Whether the reference changed any memory. A case where it does not checks only for stray writes.
  bool writes = false;
  /// Whether the reference agrees with itself, buffers with `floatAtomics` aside. If not, it verifies nothing.
  bool deterministic = true;
  /// Between runs of the reference, float atomics included.
  std::vector<Difference> selfDisagreement;
};

struct Verdict {
  /// It could not be launched, faulted or hung.
  std::string failure;
  /// Those beyond the tolerance.
  std::vector<Difference> differences;
  /// No byte differs.
  bool identical = false;
  /// The largest relative error among the floats that were tolerated.
  double largestError = 0;

  bool passed() const { return failure.empty() && differences.empty(); }
  /// Why it did not pass.
  std::string text() const { return differences.empty() ? failure : differences.front().text; }
};

struct Timing {
  std::string failure;
  double medianMs = 0;
  /// The interquartile range over the median.
  double spread = 0;
  unsigned samples = 0;
};

/// One launch's hardware counters. A metric that this GPU lacks is empty.
struct Counters {
  /// Also says why, where counters are forbidden.
  std::string failure;
  /// Percent of peak. The first two are Nsight Compute's "Compute (SM) Throughput" and "Memory Throughput".
  std::optional<double> smPercent, memoryPercent;
  std::optional<double> dramPercent, l2Percent, l1Percent;
  /// The busiest atomic unit of L2 (global memory), and the share of L1's data path taken by shared-memory atomics.
  std::optional<double> l2AtomicPercent, sharedAtomicPercent;
  std::optional<double> issuePercent, aluPercent, fmaPercent, fp64Percent, xuPercent;
  std::optional<double> occupancyPercent;
  /// Read and written together.
  std::optional<double> dramBytes;
  /// 32-byte sectors for each request to global memory.
  std::optional<double> sectorsPerLoad;
  std::optional<double> durationMs;
  /// Known for a cubin even when `failure` is set.
  unsigned registers = 0;
};

struct LaunchedKernels {
  std::string failure;
  /// Mangled, in the order of their launches.
  std::vector<std::string> names;
};

} // namespace warpsmith::runtime
