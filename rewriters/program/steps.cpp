#include "rewriters/program/steps.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/program/bind_stage.h"
#include "rewriters/program/edge_cases.h"
#include "rewriters/program/generate.h"
#include "rewriters/program/march.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

class StepJoiner {
public:
  StepJoiner(const frontend::LaunchSequence &loop, const Stage &stage, const ChainOptions &options)
      : stage_(stage), options_(options), work_(*stage.kernel, {}, options.forStages()) {
    const frontend::SequenceLaunch &launch = loop.launches.front();
    findSwappedBuffers(launch);
    bound_ = values_.bind(work_, stage, launch, false);
    if (!values_.shared.empty()) throw Refusal("two of its pointers are equal");
    Nest nest = liftStage(work_, bound_.kernel, stage, bound_.geometry, {.liftsLoop = true});
    if (nest.axes.empty()) throw Refusal("its threads cooperate", stage.kernel->location);
    spellOutOwnCells(work_, nest);
    const Var &source = bound_.own.parameters.at(source_), &target = bound_.own.parameters.at(target_);
    stencil_ = stencilOf(work_, nest, source, target);
    requireDisjointBuffers(nest, source, target);
  }

  std::vector<March> marches(int mostSteps, const Chip &chip) const {
    return likelyMarches(work_, stencil_, mostSteps, chip);
  }

  Chain join(const March &march) {
    GeneratedLaunch launch = generateMarch(work_, stencil_, march, options_.macros);
    launch.kernel.name = freeName(concat(stage_.kernel->name, "_times_", march.steps), options_.identifiers);
    launch.kernel.location = stage_.kernel->location;
    launch.kernel.dividesExactly = stage_.kernel->dividesExactly;
    launch.kernel.roundsSums = stage_.kernel->roundsSums;
    launch.end = 1;
    launch.applied[Rewrite::FuseKernels] = concat(march.steps, " steps");
    Chain chain{.stages = {bound_.own}, .launches = {std::move(launch)}, .stepping = Stepping{march, source_, target_}};
    completeChain(work_, bound_.geometry, chain);
    return chain;
  }

private:
  /// The loop's text only suggests them; its object compares each launch with the one before.
  void findSwappedBuffers(const frontend::SequenceLaunch &launch) {
    const Kernel &kernel = *stage_.kernel;
    const VarSet written = buffersWrittenIn(kernel.body), used = mentionedIn(kernel.body);
    if (written.size() != 1) throw Refusal("a step does not write exactly one buffer", kernel.location);
    target_ = *written.begin();
    for (const Var &parameter : kernel.parameters) {
      const bool changes = launch.arguments.at(parameter->argument).changes;
      if (parameter == target_ || !changes || !used.contains(parameter)) continue;
      if (!isMemory(parameter) || source_) throw Refusal(concat(parameter->source, " changes from step to step"));
      source_ = parameter;
    }
    if (!source_ || target_->argument < 0 || !launch.arguments.at(target_->argument).changes)
      throw Refusal("the loop does not swap what a step reads with what it writes");
    if (!launch.arguments.at(source_->argument).isPointer || !launch.arguments.at(target_->argument).isPointer)
      throw Refusal("the buffers that the loop swaps are members of structs");
  }

  /// Over a step there and a step back.
  void requireDisjointBuffers(Nest nest, const Var &source, const Var &target) {
    Block back = duplicate(nest.body);
    rename(back, {{source, target}, {target, source}});
    append(nest.body, std::move(back));
    enter(work_, nest);
    for (const Var &buffer : {source, target})
      if (const Var other = separateFromOthers(work_, buffer, nest.body))
        throw Refusal(concat(buffer->name, " may overlap ", other->name));
  }

  const Stage &stage_;
  const ChainOptions &options_;
  Program work_;
  SharedValues values_;
  SharedValues::Bound bound_;
  /// Parameters of the user's kernel.
  Var source_, target_;
  Stencil stencil_;
};

} // namespace

std::variant<std::vector<March>, Reason> marchesFor(const frontend::LaunchSequence &loop, const Stage &stage,
                                                    const ChainOptions &options, int mostSteps, const Chip &chip) {
  try {
    std::vector<March> marches = StepJoiner(loop, stage, options).marches(mostSteps, chip);
    if (marches.empty()) return Reason{"it reads too far for overlapping tiles to pay"};
    return marches;
  } catch (const Refusal &refusal) {
    return Reason{refusal.what(), refusal.location};
  }
}

Chaining makeSteps(const frontend::LaunchSequence &loop, const Stage &stage, const March &march,
                   const ChainOptions &options) {
  try {
    return {StepJoiner(loop, stage, options).join(march)};
  } catch (const Refusal &refusal) {
    return {.declined = {{Rewrite::FuseKernels, {refusal.what(), refusal.location}}}};
  }
}

} // namespace warpsmith::rewrite
