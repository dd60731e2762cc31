// What the forms of `persist` that stay within blocks share. One launch makes a pass of consecutive steps of one
// kernel, and gets each step's numbers in tables.
#pragma once

#include "rewriters/loops/cycle.h"
#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// The name of the Opaque effect, a helper of the output, that brings an address into the cache.
inline constexpr const char *kPrefetch = "prefetch";

struct BlockSteps {
  enum class Form : uint8_t { Butterflies, Recurrence };

  /// A Buffer that is passed by value, and the host expression for a step's entry in it.
  struct Column {
    ir::Var values;
    ir::Expr entry;
  };

  Form form;
  /// The launches that it was made from.
  std::vector<Step> samples;
  /// It has one stage, whose pointers all steps share, and one launch with no grid. Its checks are for a whole pass.
  Chain chain;
  /// What must hold of each step.
  HostPlan each;
  int mostSteps = 0;
  std::vector<Column> columns;
  /// The output has a class for each form, which plans a pass. These are its template's arguments after `mostSteps`,
  /// what it is told of each step, and the kernel's parameters that are its members.
  std::vector<int> shape;
  std::vector<ir::Expr> description;
  ir::VarSet planned;
  /// The kernel's parameters that no step writes.
  ir::VarSet readOnly;
};

/// A step as a line of points, on its way to a BlockSteps.
class StepTable {
public:
  /// The last of the samples is the one that is lifted. Throws Refusal.
  StepTable(BlockSteps::Form form, std::vector<Step> samples);

  Program work;
  /// The buffers that the step writes.
  ir::VarSet written;

  const Axis &axis() const { return work.nest.axes[0]; }
  /// A parameter of the new kernel that the pass's class has as a member; a table if it has a count.
  ir::Var planned(const std::string &name, ir::Type type, int count = 0);
  /// Gives a step's code its numbers from tables, at the int `step`. Returns how many steps fit a launch, if the
  /// pass's class takes `plannedBytes` for each.
  int readFromTables(ir::Block &code, const ir::Expr &step, int plannedBytes, int mostSteps);
  /// Requires, of each step or else once of their allocations, that no written buffer overlaps another buffer.
  void keepBuffersApart(bool isByStep);
  BlockSteps finish(ir::Block body, int threads, std::vector<int> shape, const std::vector<ir::Expr> &description,
                    const ChainOptions &options);

private:
  BlockSteps result_;
};

} // namespace warpsmith::rewrite
