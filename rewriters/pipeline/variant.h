// A rewritten kernel with the host code that guards and launches it.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/ir/stmt.h"
#include "rewriters/pipeline/driver.h"

namespace warpsmith::rewrite {

struct Variant {
  Schedule schedule;
  ir::Kernel kernel;
  HostPlan host;
  /// Host expressions: one for each of the kernel's first parameters, then its launch configuration.
  std::vector<ir::Expr> arguments;
  /// One for each of the kernel's further parameters.
  std::vector<TextureBinding> textures;
  std::array<ir::Expr, 3> grid;
  std::array<ir::Expr, 3> block;
  /// Buffers that the kernel declares `const __restrict__`.
  ir::VarSet readOnly;
  /// Whether it runs on the original's grid, and not as a loop nest. Unless it has a fixed block, it keeps that too.
  bool keepsGeometry = false;
  /// The most dynamic shared memory that a launch may ask for. It is passed on.
  int64_t sharedLimit = 0;
  /// The host expression that Schedule::smallestLaunch is compared with.
  ir::Expr size;
  /// For the sample, the threads with work along each dimension of the grid.
  std::vector<int64_t> threads;
  /// The axes that Schedule::tile applies to, and the bytes between neighbours along the first in the narrowest buffer.
  int tileAxes = 0;
  int narrowestStep = 0;
  /// Whether its block is part of the kernel's code.
  bool hasFixedBlock = false;
  /// Whether Schedule::repeat could make a difference.
  bool hasSetUp = false;
  /// These are the log's entries.
  std::set<Finding> findings;
  std::map<std::string, Location> approximations;
  /// What was done, with its parameters, as in {Coarsen, "4x2"}. If empty, the variant is not worth having.
  std::map<Rewrite, std::string> applied;
  std::map<Rewrite, Reason> declined;
  /// The parameters that `specialize` fixed.
  ir::VarMap<ir::Scalar> specialized;
  /// Whether it turns away some launches for the alignment or length of their rows, which `anyAlignment` would accept.
  bool needsAlignedRows = false;
  TensorCores tensorCores = TensorCores::None;
};

/// Applies each of the schedule's rewrites that is legal, and records why the others are not. Thread-safe.
Variant applySchedule(const ir::Kernel &original, const ir::Sample &sample, const Schedule &schedule,
                      const Inspection &inspection = {});

struct ConcreteTexture {
  uint64_t address;
  ir::Type element;
  /// As in TextureBinding.
  uint64_t width, height, pitch;
};

struct ConcreteLaunch {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint64_t sharedBytes;
  /// One for each of Variant::arguments. A Buffer's is its address in the sample.
  std::vector<ir::Scalar> arguments;
  std::vector<ConcreteTexture> textures;
};

/// What the printed launcher does with this launch of the original: nothing if one of its checks fails.
std::optional<ConcreteLaunch> launchFor(const Variant &variant, const ir::Sample &sample);

/// The number that Schedule::smallestLaunch is compared with.
int64_t launchSize(const Variant &variant, const ir::Sample &sample);

} // namespace warpsmith::rewrite
