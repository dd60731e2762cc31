// The choices that turn one kernel into one candidate.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace warpsmith::rewrite {

enum class Rewrite : uint8_t {
  Specialize,
  Constant,
  Select,
  Coalesce,
  SplitBorder,
  Promote,
  Lut,
  Unroll,
  Separate,
  Coarsen,
  Vectorize,
  ReadOnly,
  Simd,
  Privatize,
  BlockSize,
};

using RewriteSet = std::set<Rewrite>;

struct Schedule {
  RewriteSet rewrites;
  /// Outputs per thread along each axis, the contiguous axis first.
  std::array<int, 3> tile{1, 1, 1};
  /// Iterations per trip of loops that are too long to unroll whole.
  int unroll = 4;
  /// Tiles that a thread takes in turn, where a block has set-up work to spread over them.
  int repeat = 1;
  /// Assume nothing about the alignment of rows, so that the candidate serves odd sizes too.
  bool anyAlignment = false;
  /// Threads per block. Candidates that differ only in this have the same kernel.
  std::array<int, 3> block{128, 1, 1};
  /// Launches whose loop nest has fewer points than this take the original.
  int64_t smallestLaunch = 0;
  /// How each multiply-add is rounded; see contraction.h. Empty leaves that to the compiler.
  std::vector<uint8_t> contraction;

  bool has(Rewrite rewrite) const { return rewrites.contains(rewrite); }
  bool operator==(const Schedule &) const = default;
};

} // namespace warpsmith::rewrite
