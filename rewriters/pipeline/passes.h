// The table of passes in passes.def, as data.
#pragma once

#include "rewriters/core/schedule.h"

#include <span>
#include <string_view>
#include <vector>

namespace warpsmith::rewrite {

struct Program;

/// What a pass may take for granted, and must leave so.
enum class Phase : uint8_t {
  Scalar, ///< The body is one thread of the original launch.
  Nest,   ///< It may have axes. It is then one point, and independent of the others.
  Block,  ///< There may be inner axes and a prologue.
  Late,   ///< There may be an epilogue, and indices may be past analysis.
  Launch,
};

enum class Need : uint8_t {
  Axes,
  AxesIfPossible, ///< It has the launch lifted, and runs even if that fails.
  Interior,       ///< A border has been split off.
  OwnPoints,      ///< A thread has its points to itself.
  NoOpaque,       ///< All that the body does is modelled.
  Inexact,        ///< The numerics are not `exact`.
};

/// A field of Schedule that the search varies; see knobs.h.
enum class Knob : uint8_t { Tile, Unroll, LoadsAhead, Sharers, Repeat, Block, TableHome };

struct Pass {
  std::string_view name;
  Phase phase;
  void (*run)(Program &) = nullptr;
  /// Unless it is common to all schedules.
  std::optional<Rewrite> rewrite;
  /// Only a rewrite's main row has one.
  std::string_view summary;

  std::set<Need> needs;
  /// Other rewrites that it does a part of.
  RewriteSet alsoFor;
  std::set<Knob> knobs;
  /// Rewrites that would keep it from applying or from paying, and that give way unless they are forced.
  RewriteSet displaces;
  /// Whether it replaces the usual way of moving data, and so gets seeds of its own.
  bool isAlternative = false;
  /// Whether a tile cannot win without it, and takes long to compile.
  bool servesTiles = false;
  /// Whether it also runs after a pass that has set Nest::geometry.
  bool takesWholeKernels = false;
  /// For a pass that only prepares for later ones: unless this holds at the end, the passes run again without it.
  bool (*paysIf)(const Program &) = nullptr;

  bool wantsAxes() const { return needs.contains(Need::Axes) || needs.contains(Need::AxesIfPossible); }
};

std::span<const Pass> allPasses();
/// The main row of each rewrite, in the order of the enumerators.
std::span<const Pass> catalog();
inline const Pass &mainPassOf(Rewrite rewrite) { return catalog()[static_cast<size_t>(rewrite)]; }

inline std::string_view nameOf(Rewrite rewrite) { return mainPassOf(rewrite).name; }
std::optional<Rewrite> rewriteNamed(std::string_view name);
RewriteSet allRewrites();

} // namespace warpsmith::rewrite
