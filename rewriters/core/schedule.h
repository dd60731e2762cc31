// The choices that turn one kernel into one candidate.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace warpsmith::rewrite {

enum class Rewrite : uint8_t {
#define REWRITE(rewrite, ...) rewrite,
#define LAUNCHER(rewrite, ...) rewrite,
#define STEP(...)
#define COMMON(...)
#include "rewriters/pipeline/passes.def"
};

using RewriteSet = std::set<Rewrite>;

enum class Numerics : uint8_t { Exact, Reorder, Fast };

enum class TableHome : uint8_t { Global, Constant, Shared };

struct Schedule {
  RewriteSet rewrites;
  /// Outputs per thread along each axis, the contiguous axis first.
  std::array<int, 3> tile{1, 1, 1};
  /// Iterations per trip of loops that are too long to unroll whole.
  int unroll = 4;
  /// Have `unroll` take loops of any step, and spend registers on starting a strip's loads before its work.
  bool loadsAhead = false;
  /// If not 0, `parallel-reduce` gives each point so many lanes, and shares out long loops whatever they read.
  int sharers = 0;
  /// Tiles that a thread takes in turn, where a block has set-up work to spread over them; or threads that it merges.
  int repeat = 1;
  /// Assume nothing about the alignment or length of rows, so that the candidate serves odd sizes too.
  bool anyAlignment = false;
  /// Have `tile` treat the nest as a matrix product. `block` then counts the threads of warps that lie side by side,
  /// and the rows of warps, as it does for `tensor`.
  bool asProduct = false;
  /// Run the user's own kernel, whose code no pass may then change. Only `block` counts.
  bool keepsKernel = false;
  /// Where `constant` keeps the tables that are indexed by data.
  TableHome tableHome = TableHome::Global;
  /// Threads per block. Candidates that differ only in this have the same kernel, unless their threads cooperate.
  std::array<int, 3> block{128, 1, 1};
  /// Launches whose loop nest has fewer points than this take the original.
  int64_t smallestLaunch = 0;
  /// That of the chip that it was chosen for, from which its Target follows; 0 stands for the least of any.
  int64_t sharedPerMultiprocessor = 0;
  /// That chip's, as in 90; 0 if it is not known.
  int architecture = 0;
  Numerics numerics = Numerics::Exact;
  /// The approximations that `fast` may make, by their names in LogEntries::approximations. If unset, all.
  std::optional<std::set<std::string>> approximations;

  bool has(Rewrite rewrite) const { return rewrites.contains(rewrite); }
  bool operator==(const Schedule &) const = default;
};

} // namespace warpsmith::rewrite
