// For each way of running a loop, the function that its queue calls to make launches, and the kernels behind that.
#pragma once

#include "rewriters/emit/edit/launcher.h"

namespace warpsmith::rewrite {

struct Runner {
  std::string name;
  /// Both are empty if it is a helper. The body has the parameters `queue`, `launches` and `count`.
  std::string kernels, body;
  std::set<std::string> helpers;
};

struct RunnerContext {
  const LoopEdit &edit;
  const frontend::SourceFile &source;
  const std::vector<Launcher> &launchers;
  NamePool &pool;
  const Naming &naming;

  std::string helper(std::string_view name) const;
  /// What a queued_launch of the step has as its `use`.
  std::string useOf(const Step &step) const;
  /// An expression for the arguments that the queued `launch` has kept, and a declaration of `name` for them.
  std::string recordOf(const Step &step, const std::string &launch) const;
  std::string declareRecord(const Step &step, const std::string &launch, const std::string &name) const;
  std::string valueOf(const Step &step, const std::string &record, const ir::Var &parameter) const;
  /// Gives the stage's variables their texts.
  void bind(ChainNames &names, const Step &step, const StageVariables &variables, const std::string &launch,
            const std::string &record) const;
  /// Starts a runner with the launch's kernel, and gives that kernel's name.
  std::string introduce(Runner &runner, const Chain &chain, const ir::VarSet &readOnly) const;
};

/// Those that its requirements call.
std::set<std::string> helpersOf(const HostPlan &plan);

Runner printRunner(const Replayed &way, const RunnerContext &context);
Runner printRunner(const JoinedSteps &joined, const RunnerContext &context);
Runner printRunner(const BlockSteps &steps, const RunnerContext &context);
Runner printRunner(const Resident &resident, const RunnerContext &context);

} // namespace warpsmith::rewrite
