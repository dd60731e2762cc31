// A launch as a box of points over the chain's variables, free of the grid that it was launched with.
#pragma once

#include "rewriters/core/program.h"
#include "rewriters/passes/nest/coalesce.h"
#include "rewriters/program/chain.h"

namespace warpsmith::rewrite {

/// Says why two stages cannot be put together. A trial that throws it is abandoned.
struct Refusal : Error {
  using Error::Error;
};

/// Makes the nest the one that `work`, which gathers the chain's checks, answers questions about.
Facts enter(Program &work, const Nest &nest);

struct StageShape {
  LastRow lastRow = LastRow::MayBeShort;
  /// Whether a thread's long loop becomes an axis, as when it walks a column of a volume.
  bool liftsLoop = false;
};

/// `kernel` is written in the chain's variables. The checks that lifting needs are added to `work`. If its threads
/// cooperate, the nest has no axes, and its body keeps the stage's geometry.
Nest liftStage(Program &work, const ir::Kernel &kernel, const Stage &stage, const StageVariables &variables,
               const StageShape &shape = {});

/// The nest over just the points that pass its body's guards. Throws Refusal if the sample has none.
Nest narrowedToGuards(Program &work, const Nest &nest);

/// Adds a stage's steps to the chain's. Those that an earlier stage has made already are not repeated.
void adoptPlan(Program &work, const HostPlan &plan, const StageVariables &variables);

/// Gives whichever nest has one axis the rows of the other, if it has as many points.
void matchRanks(Program &work, Nest &one, Nest &other);

void requireEqual(Program &work, const Polynomial &one, const Polynomial &other, const std::string &purpose);

/// Whether `index` lies in [begin, end), leaving out a bound that is null.
ir::Expr isBetween(const ir::Var &index, const Polynomial *begin, const Polynomial *end, const Facts &known);

/// Replaces BlockDim and GridDim by the stage's variables.
ir::Expr withGeometryOf(const StageVariables &variables, const ir::Expr &expr);

/// On the sample.
double pointsOf(const Program &work, const Nest &nest);

/// The buffers that the block loads from, atomics included.
ir::VarSet buffersReadIn(const ir::Block &block);
ir::VarSet buffersWrittenIn(const ir::Block &block);

} // namespace warpsmith::rewrite
