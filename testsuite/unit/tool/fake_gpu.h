// A GPU that computes nothing: verdicts are scripted, and a launch takes time in proportion to its threads.
// Launchers are really called, against a CUDA runtime that only notes which kernel they launch.
#pragma once

#include "tool/measure/gpu.h"

#include <functional>
#include <set>

namespace warpsmith::tool {

/// Libraries must come without CUDA's runtime. They get the flags for linking only if they cannot do without.
inline constexpr const char *kFlagsForFakeGpu = "-Xcompiler -Xlinker,--require-defined=linked -cudart none "
                                                "-Xlinker --defsym=linked=0,--unresolved-symbols=ignore-all";

struct Script {
  /// Whether this code gives a wrong result in this case.
  std::function<bool(const runtime::Launch &, const runtime::Case &)> isWrong;
  /// How many elements it then gets wrong.
  std::function<uint64_t(const runtime::Launch &)> wrongElements = [](const auto &) { return 1; };
  /// Whether the original disagrees with itself in this case.
  std::function<bool(const runtime::Case &)> races = [](const auto &) { return false; };
  /// Whether the result is another when a launcher falls back to the original.
  std::function<bool(const runtime::Case &)> differsByOriginal = [](const auto &) { return false; };
  /// Whether rewritten code is off within the tolerance, as float atomics allow, and whether runs of the original are.
  bool roundsOtherwise = false, originalVaries = false;
  /// A rewritten kernel's time for a thread, over the original's: in a candidate's cubin, and in the emitted file.
  double candidateCost = 0.3;
  double emittedCost = 0.3;
  /// What a warm cache makes of any time.
  double warmShare = 1;
  uint64_t l2Bytes = 50 << 20;
  /// How busy the counters find DRAM under the original, and what it can move.
  double dramPercent = 10, dramBytesPerSecond = 1e11;
  /// A factor on the original's time for a thread, by the size of its blocks.
  std::function<double(uint64_t)> originalCost = [](uint64_t) { return 1; };
  /// If set, a further factor on a candidate's cost.
  std::function<double(const runtime::Launch &)> costOf;
};

/// Kernels with these names are the originals. Libraries must be linked with `-cudart none`.
std::unique_ptr<Gpu> makeFakeGpu(Script script, std::set<std::string> originalNames);

} // namespace warpsmith::tool
