// What a command found and did, before it is written as JSON or for the terminal.
#pragma once

#include "analysis/model/classify.h"
#include "analysis/model/coalescing.h"

namespace warpsmith::tool {

/// What limits one kernel, and the figures behind that.
struct Profile {
  model::Classification classification;
  std::optional<model::Counters> counters;
  std::optional<unsigned> registers;
  std::optional<unsigned> spillBytes;
  std::optional<unsigned> stackBytes;
};

struct Times {
  double beforeMs = 0;
  double afterMs = 0;
};

enum class Fate : uint8_t {
  Applied,
  /// Legal, in a command that applies nothing.
  Applicable,
  /// Measured, and not part of what was kept.
  Lost,
  Declined,
};

struct RewriteReport {
  std::string name;
  Fate fate = Fate::Declined;
  /// Why it was declined.
  Reason detail;
  /// Of the best candidate that had it, if it lost.
  double bestSpeedup = 0;
};

struct VariantReport {
  /// Its name in the output.
  std::string kernel;
  /// The rewrites with their parameters, as in "coarsen 4x2, vectorize".
  std::string schedule;
  std::array<uint32_t, 3> block{};
  bool anyAlignment = false;
  int64_t smallestLaunch = 0;
  std::optional<Times> times;
};

struct TimedCandidate {
  std::vector<std::string> rewrites;
  /// Equal for those that differ only in their block.
  size_t code = 0;
  std::array<uint32_t, 3> block{};
  double ms = 0;
};

struct FailedCandidate {
  std::string schedule;
  std::string reason;
};

/// What a looser level of numerics was measured to gain, over what was kept.
struct Hint {
  std::string change;
  Location location;
  std::string numerics;
  double speedup = 0;
};

struct KernelReport {
  std::string name;
  std::string displayName;
  Location location;
  /// Whether warpsmith made it for a chain.
  bool isGenerated = false;
  /// The captured launches, and their share of the time of the file's kernels.
  uint64_t launches = 0;
  std::optional<double> timeShare;
  /// Their mean time in the program, or 0.
  double capturedMs = 0;

  Profile before;
  std::optional<Profile> after;
  std::vector<model::UncoalescedAccess> uncoalesced;
  /// For one launch. The two are equal if the kernel was left alone.
  std::optional<Times> times;

  std::optional<Reason> leftAlone;
  /// What the user could do about that, or empty.
  std::string advice;
  /// One for each rewrite of the catalog.
  std::vector<RewriteReport> rewrites;
  std::vector<VariantReport> variants;
  /// The prototype of the launcher that code outside the file can call, or empty.
  std::string launcher;
  size_t candidatesTried = 0;
  /// The candidates that were timed on its first launch.
  std::vector<TimedCandidate> timed;
  std::vector<FailedCandidate> failures;
  /// The launches and data on which the emitted launcher matched the original.
  std::vector<std::string> verifiedOn;
  double largestError = 0;
  /// The approximations that `fast` made, and those that missed the tolerance.
  std::vector<std::string> approximations;
  std::vector<Reason> keptExact;
  std::vector<Hint> hints;
};

/// Consecutive launches that generated kernels stand in for.
struct ChainReport {
  Location location;
  std::vector<std::string> launches, kernels;
  /// Buffers that no longer get the original's contents, and why others still do.
  std::vector<std::string> unobserved;
  std::vector<Reason> stillStored;
  /// From the original launches to the generated ones, and the time of the launches optimized one by one.
  std::optional<Times> times;
  std::optional<double> apartMs;
  /// For a loop, how many of its launches run as one; its times are then those of one step. Otherwise 0.
  int steps = 0;
};

/// A loop whose launches can be queued.
struct LoopReport {
  Location location;
  std::vector<std::string> launches;
  /// In the captured run, on the GPU: a launch, and the gap before it.
  std::optional<double> msPerLaunch, msPerGap;
  /// Whether the GPU mostly waits for the host.
  bool isBoundByLaunches = false;
  /// The rewrite with its parameters; empty if the loop has none.
  std::string schedule;
  /// Of all its launches in one run of the program: with the other rewrites alone, and with its own.
  std::optional<Times> times;
};

struct TransferReport {
  /// In the captured run: copies between host and device, those of them that use pageable memory, and all kernels.
  std::optional<double> transferMs, pageableMs, kernelMs;
  /// Whether --transfers was not given, and is likely to pay.
  bool wouldPay = false;
  std::vector<std::string> pinned;
  std::vector<Location> overlapped;
  /// Buffers and loops that stay as they are.
  std::vector<Reason> declined;
  /// Of the whole process.
  std::optional<Times> times;
};

/// The program with its rewrites, run with the arguments of --run beside the original.
struct WholeRunReport {
  /// While it uses the GPU.
  std::optional<Times> times;
  /// Of the original's whole process.
  std::optional<double> processMs;
  /// False too if it downloads nothing.
  bool hasSameDownloads = false;
  /// What kept it from being compared.
  std::string note;
};

struct Report {
  std::string source;
  /// Empty if no code was written.
  std::string output;
  bool measured = false;
  std::string device;
  std::string architecture;
  std::string nvccVersion;
  std::vector<std::string> nvccFlags;
  std::string numerics;
  double tolerance = 0;
  std::vector<KernelReport> kernels;
  std::vector<Reason> warnings;
  /// The device's roofs.
  double peakGigaflops = 0, peakGigabytesPerSecond = 0;
  std::string sourceText, outputText;
  /// What --print-after asked for.
  std::string ir;
  /// Kernels of other files whose launches go to those files' launchers.
  std::vector<std::string> forwarded;
  std::vector<ChainReport> chains;
  std::vector<LoopReport> loops;
  TransferReport transfers;
  WholeRunReport wholeRun;
};

} // namespace warpsmith::tool
