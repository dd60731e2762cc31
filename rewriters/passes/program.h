// A kernel on its way through the passes: its body, the loop nest around it, and what the launcher must check.
#pragma once

#include "analysis/facts/facts.h"
#include "analysis/ir/walk.h"
#include "rewriters/passes/host_plan.h"
#include "rewriters/passes/schedule.h"

namespace warpsmith::rewrite {

using facts::Facts;
using facts::Polynomial;

/// No axis goes past this, so an int holds it with room for a tile and a block beyond.
inline constexpr int64_t kLongestAxis = 0x7fff0000;

inline constexpr int kWarpSize = 32;

/// The half-open range of an axis. `begin` is the greatest of `starts` and `end` the least of `limits`.
struct Span {
  Polynomial begin;
  Polynomial end;
  std::vector<Polynomial> starts;
  std::vector<Polynomial> limits;
};

/// How a block's threads lie along an axis. The variables are ints that the launch declares.
struct Team {
  int threads = 1;
  /// The thread's place among them, how many of them have a tile, and the origin of the first.
  ir::Var rank, active, origin;
};

/// One parallel loop of the nest.
struct Axis {
  /// An int.
  ir::Var index;
  Span domain;
  /// The part of the domain that runs Program::body. The rest runs Program::border.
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

  static Axis over(const ir::Var &index, const Span &span);
  /// Whether one tile spans it, as for the channels of a pixel.
  bool isWholeTile() const { return interior.end - interior.begin == tile; }
};

/// A texture object that the launcher passes for a buffer.
struct TextureBinding {
  /// A Parameter of the new kernel.
  ir::Var handle;
  ir::Var buffer;
  ir::Type element;
  /// Host expressions; the pitch is in bytes. All three are 0 for a linear texture of the buffer's whole allocation.
  ir::Expr width, height, pitch;
};

/// Passes take a Program and change it. One that must be able to back out works on a copy.
struct Program {
  Program(const ir::Kernel &original, ir::Sample sample, Schedule schedule);

  const ir::Kernel *original;
  Schedule schedule;
  /// With the values that `host` defines.
  ir::Sample sample;
  HostPlan host;

  /// BlockDim and GridDim always mean the original launch's.
  ir::Block body;
  /// The contiguous axis is first. With none, the kernel keeps its geometry.
  std::vector<Axis> axes;
  /// The body as it was before anything was assumed about the interior.
  std::optional<ir::Block> border;
  /// What every thread of the new launch runs first and last. Here alone, built-in variables are that launch's.
  ir::Block prologue;
  ir::Block epilogue;
  int64_t sharedBytes = 0;
  /// If set, threads without a tile run the body too, for its barriers, and this Bool tells them apart.
  ir::Var hasTile;
  /// If set, a whole warp runs each point. These are the thread's place in its warp, and the warp's in its block.
  ir::Var laneInWarp, warpInBlock;
  /// The trips that such a warp shares out, where the host knows them.
  Polynomial workPerPoint = 1;
  std::vector<TextureBinding> textures;

  /// Counters of the loops over a thread's outputs, with their axis's position.
  ir::VarMap<size_t> lanes;
  /// Counters of loops that run once for all lanes. Their loads stay inside, so that few registers hold them.
  ir::VarSet streamed;
  /// Lane counters whose loop body is an If that holds for some lane on every trip.
  ir::VarSet skewed;
  /// Variables of the prologue that all threads of the launch agree on.
  ir::VarSet blockWide;
  /// Origins of the axes whose phase an aligned access relies on.
  ir::VarSet settledPhases;
  ir::VarSet readOnly;
  /// Memory whose float atomics the original may make in a fixed order.
  ir::VarSet orderedSums;
  ir::VarMap<ir::Scalar> specialized;
  /// Pairs of buffers that are known not to overlap, and the host variables that bound each one's accesses.
  std::set<std::pair<uint64_t, uint64_t>> disjoint;
  ir::VarMap<std::pair<ir::Expr, ir::Expr>> footprints;
  bool needsAlignedRows = false;
  bool hasLongLoop = false;
  bool readsTables = false;
  bool couldInterpolate = false;
  /// Whether the body has atomics that the original did not, and that must not stay as they are.
  bool needsPrivatizing = false;
  /// Whether `tile` staged a matrix product's operands or a transposed access, which is where it is known to win.
  bool tileIsPromising = false;

  std::map<Rewrite, std::string> applied;
  std::map<Rewrite, Reason> declined;
  /// Those that were made, named as in "powf(x, 2) at line 17".
  std::map<std::string, Location> approximations;

  bool isNest() const { return !axes.empty(); }
  bool hasFixedBlock() const;
  facts::Context context() const;
  Facts facts() const { return {body, context()}; }
  std::optional<int64_t> onSample(const Polynomial &uniform) const;

  /// The one way to add a precondition. One that the sample fails is not added, and the result is false.
  bool require(const ir::Expr &condition, const std::string &purpose);
  bool requireNonNegative(const Polynomial &uniform, const std::string &purpose);
  /// Makes polynomials non-negative over the whole interior by preconditions. `known` must outlive it.
  facts::Assumer requiring(const Facts &known, const std::string &purpose);
  /// Has the launcher compute a long long. Constants and plain variables come back as they are.
  Polynomial define(const std::string &name, const ir::Expr &value);
  /// Likewise, but always as a variable.
  ir::Var name(const std::string &name, const ir::Expr &value);
  /// Computes `begin` and `end`, and requires that the span is not empty.
  bool settle(Span &span, const std::string &name);
  /// Notes what the preconditions so far imply.
  void know(const Polynomial &nonNegative);
  /// For when the built-in variables that these facts name come to mean another launch.
  void forget() { nonNegative_.clear(); }
  /// Takes over the preconditions of a copy, leaving references into the body valid.
  void adoptChecks(const Program &copy);

  /// Whether the schedule lets `rewrite` approximate this. If so, that is noted as done.
  bool approximates(Rewrite rewrite, const std::string &what, const Location &where);
  /// Adds to the rewrite's parameters, unless they have this already.
  void note(Rewrite rewrite, const std::string &detail);
  void decline(Rewrite rewrite, std::string reason, const Location &where = {});

private:
  void addCheck(const ir::Expr &condition, const std::string &purpose);
  void guardComputation(const ir::Expr &value);

  std::vector<Polynomial> nonNegative_;
};

/// A long long expression that is safe for any values of the atoms.
ir::Expr hostExpr(const Polynomial &uniform);

/// Whether other threads, or the host, can see the memory.
bool isGlobal(const ir::Var &variable);
bool isGlobalAccess(const ir::Expr &node);

} // namespace warpsmith::rewrite
