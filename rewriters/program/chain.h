// fuse-kernels and pack: replace consecutive launches by generated kernels that move less through memory. Those are
// plain kernels, which then get every other rewrite. Recomputing a producer can cost more than the traffic that it
// saves.
#pragma once

#include "analysis/frontend/host_program.h"
#include "analysis/ir/stmt.h"
#include "rewriters/core/host_plan.h"
#include "rewriters/core/schedule.h"

#include <span>

namespace warpsmith::rewrite {

/// Longer chains take too long to compile, and run out of registers.
inline constexpr size_t kMostStages = 8;

/// One launch of a sequence. The samples of a sequence's stages share one address space.
struct Stage {
  const ir::Kernel *kernel = nullptr;
  ir::Sample sample;
};

/// A stage's values as variables of the chain. Their `argument` counts through all stages: a grid, a block and then
/// the kernel's arguments, for each in turn.
struct StageVariables {
  std::array<ir::Var, 3> grid, block;
  /// By the kernel's own parameters.
  ir::VarMap<ir::Var> parameters;
};

struct GeneratedLaunch {
  ir::Kernel kernel;
  ir::Sample sample;
  /// The chain's variable for each of the kernel's parameters.
  std::vector<ir::Var> arguments;
  /// Host expressions.
  std::array<ir::Expr, 3> grid, block;
  /// Whether it takes the last stage's dynamic shared memory.
  bool passesSharedBytes = false;
  /// Otherwise, what it asks for itself. That may be more than CUDA gives unasked.
  int64_t ownSharedBytes = 0;
  /// The stages that it stands for, counted within the chain; `end` is excluded.
  size_t begin = 0, end = 0;
  std::map<Rewrite, std::string> applied;
};

/// What the shapes of tiles are chosen for.
struct Chip {
  int multiprocessors = 1;
  /// The most that a block can have.
  int64_t sharedBytes = 0;
};

/// The shape of a kernel that takes several steps of a stencil; see march.h.
struct March {
  int steps = 3;
  /// Of a block, across a tile's rows and along them, and the rows that a thread has.
  std::array<int, 2> threads{};
  int rows = 1;
  /// About how many blocks share the work.
  int blocks = 1;
  /// Otherwise launches much smaller than the sample are made one by one.
  bool takesAnySize = false;

  bool operator==(const March &) const = default;
};

struct Stepping {
  March march;
  /// The parameters of the user's kernel that change places from step to step.
  ir::Var source, target;
};

struct Chain {
  /// The position of its first stage in the sequence.
  size_t first = 0;
  std::vector<StageVariables> stages;
  /// Has a value for each variable of each stage.
  ir::Sample sample;
  /// For a variable that has to equal an earlier one, that one.
  ir::VarMap<ir::Var> shared;
  /// What must hold for `launches` to do what the stages do. Each stage's geometry is valid by then.
  HostPlan host;
  std::vector<GeneratedLaunch> launches;
  /// Buffers that nothing else can see, and that no longer get the original's contents, with their names.
  ir::VarMap<std::string> unobserved;
  /// Why other buffers between the stages are still stored.
  std::vector<Reason> stillStored;
  /// Set if its one stage is launched by a loop; see steps.h.
  std::optional<Stepping> stepping;
};

struct ChainOptions {
  RewriteSet allowed;
  /// Whether to recompute more than is likely to pay, since a measurement or the user decides.
  bool isEager = false;
  /// Names that generated kernels and their parameters must avoid.
  std::set<std::string> identifiers, macros;
  bool packsFirst = false;
  /// Whether `pack` may round floats to half precision.
  bool mayHalve = false;

  /// What may be done to a kernel before it is joined.
  Schedule forStages() const;
};

struct Chaining {
  /// Nothing if not even two stages go together.
  std::optional<Chain> chain;
  /// For each rewrite, why it could not take in the next stage, if there is one.
  std::map<Rewrite, Reason> declined;
};

/// The longest chain of `stages`, which are the sequence's launches from `first` on.
Chaining makeChain(const frontend::LaunchSequence &sequence, size_t first, std::span<const Stage> stages,
                   const ChainOptions &options);

} // namespace warpsmith::rewrite
