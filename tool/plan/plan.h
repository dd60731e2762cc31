// What tuning chose, in a form from which any machine can make the same code again.
#pragma once

#include "analysis/ir/evaluate.h"
#include "rewriters/loops/join_steps.h"
#include "tool/report/report.h"

#include <filesystem>

namespace warpsmith::tool {

/// An ir::Sample whose parameters go by the names that the source gives them. Floats decide nothing, and are left out.
struct PlannedLaunch {
  std::array<uint32_t, 3> grid{}, block{};
  uint64_t sharedBytes = 0;
  std::map<std::string, int64_t> arguments;
  std::set<std::string> guessed, changing;
  /// Each an address and a size.
  std::vector<std::array<uint64_t, 2>> allocations;
};

struct PlannedVariant {
  /// Without its approximations, whose names hold line numbers.
  rewrite::Schedule schedule;
  /// Those that are made, by their places among all of the kernel's in the order of the source.
  std::vector<size_t> approximations;
  PlannedLaunch launch;
  std::optional<Times> times;
  /// A digest of the code that was verified.
  std::string code;
};

struct PlannedKernel {
  std::string name;
  /// A digest of all that the choice depends on.
  std::string key;
  std::string device;
  std::vector<PlannedVariant> variants;
};

struct PlannedStage {
  std::string name, key;
  PlannedLaunch launch;
};

struct PlannedChain {
  std::vector<PlannedStage> stages;
  /// Which of the source's runs of launches of those kernels it is.
  size_t occurrence = 0;
  /// As in rewrite::ChainOptions.
  rewrite::RewriteSet rewrites;
  bool isEager = false, packsFirst = false, mayHalve = false;
  std::optional<Times> times;
  /// The generated ones.
  std::vector<PlannedKernel> kernels;
  /// Set for a loop of steps. `occurrence` then counts the loops that launch its kernel.
  std::optional<rewrite::March> march;
};

struct PlannedLoop {
  /// All that it queues, and which of the source's loops over just those it is.
  std::vector<std::string> kernels;
  size_t occurrence = 0;
  bool isForced = false;
  std::optional<Times> times;
  std::string device;
  enum class Way : uint8_t { Graph, Joined, Butterflies, Recurrence, Resident } way = Way::Graph;
  /// The launches that its code is made from. A copy has no name, and its type for a key.
  std::vector<PlannedStage> cycle;
  /// These three are for joined steps.
  rewrite::TileShape shape;
  int leastLaunches = 0;
  /// As in rewrite::ChainOptions.
  rewrite::RewriteSet rewrites;
  /// Whether the kernels' float bits were kept.
  bool isPinned = true;
};

/// One source file on one architecture.
struct PlannedSource {
  /// Relative to the plan's folder.
  std::string file;
  std::string architecture;
  std::vector<PlannedKernel> kernels;
  std::vector<PlannedChain> chains;
  std::vector<PlannedLoop> loops;
  /// The host buffers that are pinned, and how many loops overlap their copies.
  std::vector<std::string> pinned;
  size_t overlappedLoops = 0;
  /// As in Report.
  std::vector<std::string> forwarded;
  /// A digest for each search that `tune` has made, whether or not it found anything.
  std::set<std::string> searches;
  /// For a source that CuPy compiles, the JSON that python/warpsmith/cupy.py runs it by. Otherwise empty.
  std::string raw;
};

struct Plan {
  std::filesystem::path path;
  std::vector<PlannedSource> sources;

  /// What PlannedSource::file would be.
  std::string nameOf(const std::filesystem::path &source) const;
  bool isFor(const PlannedSource &entry, const std::filesystem::path &source) const;
};

/// Throws Error if it is missing, damaged, edited or from a newer warpsmith.
Plan readPlan(const std::filesystem::path &path);

/// Puts the entry in the place of the one for its file and architecture, and keeps the others. With `keepsOthers`,
/// kernels that it does not name stay too.
void updatePlan(const std::filesystem::path &path, PlannedSource source, bool keepsOthers);

} // namespace warpsmith::tool
