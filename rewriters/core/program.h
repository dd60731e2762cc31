// A kernel on its way through the passes.
#pragma once

#include "analysis/ir/algebra.h"
#include "rewriters/core/launch_plan.h"
#include "rewriters/core/log.h"
#include "rewriters/core/target.h"

namespace warpsmith::rewrite {

/// Passes take a Program and change it. One that must be able to back out works on a copy. Taking over just the copy's
/// plan keeps its preconditions, and leaves references into the body valid.
struct Program {
  Program(const ir::Kernel &original, ir::Sample sample, Schedule schedule);

  const ir::Kernel *original;
  Schedule schedule;
  Target target;
  Nest nest;
  LaunchPlan plan;
  Log log;

  facts::Context context() const { return {nest.bounds(), plan.nonNegative()}; }
  Facts facts() const { return {nest.body, context()}; }
  /// Whether the schedule lets `rewrite` approximate this. If so, that is logged as done.
  bool approximates(Rewrite rewrite, const std::string &what, const Location &where);
};

} // namespace warpsmith::rewrite
