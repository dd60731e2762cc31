// A kernel's code, and the parallel loops around it.
#pragma once

#include "analysis/facts/facts.h"
#include "analysis/ir/walk.h"

#include <array>

namespace warpsmith::rewrite {

using facts::Facts;
using facts::Polynomial;

/// No axis goes past this, so an int holds it with room for a tile and a block beyond.
inline constexpr int64_t kLongestAxis = 0x7fff0000;

inline constexpr int kWarpSize = 32;
/// In bytes.
inline constexpr int kWidestAccess = 16;

/// The half-open range of an axis. `begin` is the greatest of `starts` and `end` the least of `limits`.
struct Span {
  Polynomial begin;
  Polynomial end;
  std::vector<Polynomial> starts;
  std::vector<Polynomial> limits;
};

/// Who takes the iterations of a parallel loop: the whole grid's threads, a block's threads or warps, a warp's lanes,
/// or one thread in turn.
enum class Level : uint8_t { Thread, Warp, Block, Grid };

/// How a block's threads lie along an axis. The variables are ints that the launch declares.
struct Team {
  int threads = 1;
  /// The thread's place among them, how many of them have a tile, and the origin of the first.
  ir::Var rank, active, origin;
};

/// The first and the last of a block's points along an axis, or of a thread's if it has no team. The launch declares
/// these ints.
struct Band {
  ir::Var first, last;
};

/// A parallel loop at the level of the grid.
struct Axis {
  /// An int.
  ir::Var index;
  Span domain;
  /// The part of the domain that runs Nest::body. The rest runs Nest::border.
  Span interior;
  /// A thread covers `tile` points, starting at `origin`.
  ir::Var origin;
  int tile = 1;
  /// If set, origins leave this remainder when divided by `tile`.
  std::optional<int> phase;
  /// Points to leave to the border at either end, because wide loads reach into what they read.
  int marginBefore = 0;
  int marginAfter = 0;
  /// Set once a rewrite relies on the block's shape.
  std::optional<Team> team;
  std::optional<Band> band;

  static Axis over(const ir::Var &index, const Span &span);
  /// Whether one tile spans it, as for the channels of a pixel.
  bool isWholeTile() const { return interior.end - interior.begin == tile; }
};

/// A parallel loop at a lower level, from 0 to `extent`.
struct InnerAxis {
  Level level;
  int extent;
  /// The position of the axis that it is a part of, unless it shares out the work of one point.
  std::optional<size_t> along;
};

struct Geometry {
  /// Host expressions.
  std::array<ir::Expr, 3> grid;
  std::array<ir::Expr, 3> block;
  /// The points of the domain, or the original's threads.
  ir::Expr size;
  int maxThreadsPerBlock = 0;
  /// As in ir::Kernel.
  int residentBlocks = 0;
  /// For the sample, the threads with a tile along each dimension of the grid.
  std::vector<int64_t> threads;
};

struct Nest {
  /// The contiguous axis is first. With none, the kernel keeps its geometry.
  std::vector<Axis> axes;
  /// BlockDim and GridDim always mean the original launch's.
  ir::Block body;
  /// Why there are no axes, if there could be none.
  std::optional<Reason> obstacle;
  /// Set by a pass that has made the body a whole kernel for this launch.
  std::optional<Geometry> geometry;
  /// By their indices: the teams' ranks, a lane and its group, and the counters of loops over a thread's points.
  ir::VarMap<InnerAxis> inner;
  /// The body as it was before anything was assumed about the interior. It too runs after the prologue.
  std::optional<ir::Block> border;
  /// What every thread of the new launch runs first and last. Here alone, built-in variables are that launch's.
  ir::Block prologue, epilogue;
  int64_t sharedBytes = 0;
  /// If set, threads without a tile run the body too, for its barriers, and this Bool tells them apart.
  ir::Var hasTile;
  /// The trips that a warp shares out at each point, where the host knows them.
  Polynomial workPerPoint = 1;

  /// Whether registers matter more to it than threads on a multiprocessor.
  bool wantsRegisters = false;

  /// Counters of loops that run once for all of a thread's points. Their loads stay inside, to spare registers.
  ir::VarSet streamed;
  /// Counters over a thread's points whose loop body is an If that holds for some point on every trip.
  ir::VarSet skewed;
  /// Variables of the prologue that all threads of the launch agree on.
  ir::VarSet blockWide;
  /// Origins of the axes whose phase an aligned access relies on.
  ir::VarSet settledPhases;
  /// Buffers that are declared `const __restrict__`.
  ir::VarSet readOnly;
  /// Memory whose float atomics the original may make in a fixed order.
  ir::VarSet orderedSums;

  bool hasAxes() const { return !axes.empty(); }
  /// The index of the first inner axis at this level, or null.
  ir::Var indexAt(Level level) const;
  /// Whether it counts a thread's points.
  bool isLane(const ir::Var &counter) const;
  bool hasFixedBlock() const { return indexAt(Level::Block) != nullptr; }
  /// Whether several lanes of a warp run each point, and how many.
  bool isSpread() const { return indexAt(Level::Warp) != nullptr; }
  int lanesPerPoint() const { return isSpread() ? inner.at(indexAt(Level::Warp)).extent : 1; }
  bool isTiled() const;
  /// Whether the interior is smaller than the domain.
  bool isNarrowed() const;
  /// Whether any point may run `border`.
  bool usesBorder() const;
  ir::VarMap<facts::Bounds> bounds() const;
};

bool isGlobalAccess(const ir::Expr &node);
bool isSharedAccess(const ir::Expr &node);

} // namespace warpsmith::rewrite
