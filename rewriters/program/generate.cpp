#include "rewriters/program/generate.h"

#include "rewriters/passes/late/geometry.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr std::array<std::array<int, 3>, 3> kBlockByRank{{{256, 1, 1}, {32, 8, 1}, {32, 4, 2}}};

void coverNest(Program &work, const Nest &nest, GeneratedLaunch &launch) {
  if (nest.axes.size() > kBlockByRank.size()) throw Refusal("the launches have more than three axes");
  const Facts known = enter(work, {});
  Block &body = launch.kernel.body;
  Expr inside;
  for (int dimension = 0; dimension < 3; ++dimension) {
    const int threads = kBlockByRank.at(nest.axes.size() - 1).at(dimension);
    launch.block.at(dimension) = integer(Type::U32, threads);
    launch.grid.at(dimension) = integer(Type::U32, 1);
    if (dimension >= std::ssize(nest.axes)) continue;
    const Axis &axis = nest.axes[dimension];
    if (dimension > 0 && !work.plan.requireNonNegative(work.target.longestGridSide * threads - axis.domain.end,
                                                       "CUDA has a grid that tall"))
      throw Refusal("the launches need a larger grid than CUDA allows");
    launch.grid.at(dimension) = hostExpr(axis.domain.end + (threads - 1)) / threads;
    const Expr start = builtin(Op::BlockIdx, dimension) * builtin(Op::BlockDim, dimension);
    body.push_back(Stmt{Declare{axis.index, cast(Type::I32, start + builtin(Op::ThreadIdx, dimension))}});
    const Expr test =
        isBetween(axis.index, axis.domain.begin == 0 ? nullptr : &axis.domain.begin, &axis.domain.end, known);
    inside = inside ? both(inside, test) : test;
  }
  body.push_back(Stmt{If{inside, nest.body, {}}});
}

/// A buffer's accesses may all have another type by now.
void retype(Variable &parameter, const Var &buffer, const Block &body) {
  std::set<Type> types;
  forEachNode(body, [&](const Expr &node) {
    if (node->op == Op::Load && node->variable == buffer) types.insert(node->type);
  });
  if (types.size() != 1 || *types.begin() == buffer->type) return;
  parameter.type = *types.begin();
  parameter.alignment = 0;
  parameter.shape = nullptr;
}

void addParameters(const Program &work, GeneratedLaunch &launch, std::set<std::string> taken) {
  VarMap<Var> names;
  for (const Var &variable : mentionedIn(launch.kernel.body)) {
    if (variable->storage != Storage::Parameter && variable->storage != Storage::Buffer) continue;
    Variable copy = *variable;
    copy.name = copy.source = *taken.insert(freeName(variable->name, taken)).first;
    copy.argument = static_cast<int>(launch.arguments.size());
    copy.byteOffset = 0;
    copy.whole = nullptr;
    if (isMemory(variable)) retype(copy, variable, launch.kernel.body);
    const Var &parameter = launch.kernel.parameters.emplace_back(names[variable] = makeVariable(copy));
    launch.arguments.push_back(variable);
    launch.sample.values[parameter] = work.plan.sample.values.at(variable);
    if (work.plan.sample.guessed.contains(variable)) launch.sample.guessed.insert(parameter);
    if (work.plan.sample.changing.contains(variable)) launch.sample.changing.insert(parameter);
  }
  rename(launch.kernel.body, names);
}

} // namespace

std::string freeName(const std::string &wanted, const std::set<std::string> &taken) {
  std::string name = wanted;
  for (int number = 2; taken.contains(name); ++number) name = concat(wanted, "_", number);
  return name;
}

GeneratedLaunch generateLaunch(Program &work, const Nest &nest, const StageVariables &geometry,
                               const std::set<std::string> &macros) {
  GeneratedLaunch launch{.passesSharedBytes = nest.axes.empty()};
  if (nest.axes.empty()) {
    launch.kernel.body = nest.body;
    std::ranges::transform(geometry.grid, launch.grid.begin(), ir::ref);
    std::ranges::transform(geometry.block, launch.block.begin(), ir::ref);
  } else {
    coverNest(work, nest, launch);
  }
  completeLaunch(work, launch, macros);
  return launch;
}

void completeLaunch(const Program &work, GeneratedLaunch &launch, const std::set<std::string> &macros) {
  addParameters(work, launch, macros);
  for (size_t dimension = 0; dimension < 3; ++dimension) {
    launch.sample.grid.at(dimension) = evaluate(launch.grid.at(dimension), work.plan.sample).value().bits;
    launch.sample.block.at(dimension) = evaluate(launch.block.at(dimension), work.plan.sample).value().bits;
  }
  launch.sample.allocations = work.plan.sample.allocations;
}

HostPlan stepsNeededFor(VarSet needed, const HostPlan &plan, const StageVariables &geometry) {
  HostPlan kept;
  for (HostStep step : plan | std::views::reverse) {
    if (step.variable && !needed.contains(step.variable)) continue;
    step.value = withGeometryOf(geometry, step.value);
    needed.merge(mentionedIn({Stmt{Effect{.arguments = {step.value}}}}));
    kept.insert(kept.begin(), step);
  }
  return kept;
}

void completeChain(const Program &work, const StageVariables &geometry, Chain &chain, VarSet needed) {
  for (const GeneratedLaunch &launch : chain.launches) {
    needed.insert(launch.arguments.begin(), launch.arguments.end());
    needed.merge(mentionedIn({Stmt{Effect{.arguments = {launch.grid.begin(), launch.grid.end()}}}}));
  }
  chain.host = stepsNeededFor(needed, work.plan.steps, geometry);
  chain.sample = work.plan.sample;
  std::erase_if(chain.sample.values, [](const auto &entry) { return entry.first->argument < 0; });
}

} // namespace warpsmith::rewrite
