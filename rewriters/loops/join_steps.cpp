#include "rewriters/loops/join_steps.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/core/block_code.h"
#include "rewriters/loops/copied_cells.h"
#include "rewriters/passes/scalar/simplify.h"
#include "rewriters/program/bind_stage.h"
#include "rewriters/program/edge_cases.h"
#include "rewriters/program/generate.h"
#include "rewriters/program/stencil.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr size_t kShapesToTime = 6;
/// Of a multiprocessor and of a thread, and those of a thread that hold no cells.
constexpr int kRegisters = 65536, kMostRegisters = 128, kSpareRegisters = 28;

/// For lines, planes and volumes: the shapes of blocks, and of a thread's cells.
using Sides = std::array<int, Lattice::kAxes>;
const std::array<std::vector<Sides>, Lattice::kAxes> kBlocks{
    {{{256, 1, 1}, {1024, 1, 1}},
     {{64, 4, 1}, {64, 8, 1}, {32, 8, 1}, {32, 16, 1}, {16, 16, 1}, {128, 4, 1}, {128, 8, 1}, {32, 32, 1}},
     {{16, 8, 2}, {16, 8, 4}, {16, 16, 2}, {8, 8, 4}, {32, 8, 2}, {32, 16, 2}}}},
    kPatches{{{{1, 1, 1}, {4, 1, 1}},
              {{1, 16, 1},
               {1, 8, 1},
               {1, 4, 1},
               {1, 2, 1},
               {1, 1, 1},
               {2, 8, 1},
               {2, 4, 1},
               {2, 2, 1},
               {4, 8, 1},
               {4, 4, 1}},
              {{1, 1, 4}, {1, 2, 4}, {1, 2, 8}, {2, 2, 4}, {2, 2, 8}, {1, 1, 2}}}};

/// Makes a branch of a choice between the places that a statement stores to, with the rest of the block in both arms.
void branchOnStores(Block &block, const Facts &known, const VarSet &written, int depth = 0) {
  constexpr int kDeepest = 2;
  for (auto at = block.begin(); at != block.end(); ++at) {
    for (Block *inner : blocksOf(*at)) branchOnStores(*inner, known, written, depth);
    const Expr target = at->as<Store>() ? targetOf(*at) : nullptr;
    Expr test;
    if (target && written.contains(target->variable) && depth < kDeepest)
      anyNode(known.expand(target->operands[0]),
              [&](const Expr &node) { return node->op == Op::Select && (test = node->operands[0]); });
    const auto mayChange = [&](const Expr &node) {
      return node->variable && (written.contains(node->variable) || known.isAssigned(node->variable) ||
                                node->variable->storage == Storage::Private);
    };
    if (!test || anyNode(test, mayChange)) continue;
    If branch{test};
    for (const bool holds : {true, false}) {
      Block &arm = (holds ? branch.then : branch.otherwise) = Block(at, block.end());
      editEachStmt(arm, [&](Stmt &stmt) {
        if (auto *store = stmt.as<Store>())
          store->target = withOperands(store->target, {known.expand(store->target->operands[0])});
      });
      transform(arm, [&](const Expr &node) {
        return node->op == Op::Select && same(node->operands[0], test) ? node->operands[holds ? 1 : 2] : node;
      });
      branchOnStores(arm, known, written, depth + 1);
      arm = duplicate(arm);
    }
    block.erase(at, block.end());
    return block.push_back(Stmt{std::move(branch)});
  }
}

class Joiner {
public:
  Joiner(const Cycle &cycle, const JoinOptions &options)
      : options_(options), work_(*cycle.at(0).stage.kernel, {}, options.chain.forStages()),
        result_{.cycle = cycle, .leastLaunches = options.leastLaunches} {
    result_.pass = {given("cycles", Type::I32), given("is_last", Type::I32), given("from", Type::U8, Storage::Buffer),
                    given("to", Type::U8, Storage::Buffer), makeLocal("cycle", Type::I32)};
    std::vector<Nest> nests;
    VarSet written;
    for (const Step &step : cycle) written.merge(buffersWrittenIn(nests.emplace_back(lift(step)).body));
    const auto plane = std::ranges::max_element(nests, {}, [](const Nest &nest) { return nest.axes.size(); });
    for (Nest &nest : nests)
      if (nest.axes.size() == plane->axes.size()) alignWithCells(work_, nest);
    for (Nest &nest : nests) matchRanks(work_, nest, *plane);
    const Nest *launched = nullptr;
    for (size_t at = 0; at < nests.size(); ++at) {
      if (cycle[at].kernel != Step::kCopy)
        launched = &nests[at];
      else if (launched && launched->axes.size() == plane->axes.size())
        spreadOverCells(work_, nests[at], *launched);
    }
    for (Nest &nest : nests) {
      exposeCells(nest, written);
      // A launch with fewer axes is split into edges, each with its own range.
      if (nest.axes.size() < plane->axes.size()) continue;
      narrowToStores(work_, nest);
      spellOutOwnCells(work_, nest);
    }
    lattice_ = latticeOf(work_, nests);
  }

  std::vector<TileShape> shapes() const {
    int words = 0;
    for (const Lattice::Field &field : lattice_.fields) words += std::max(sizeOf(field.type) / 4, 1);
    std::vector<TileShape> all;
    for (const Sides &threads : kBlocks.at(lattice_.rank - 1))
      for (const Sides &own : kPatches.at(lattice_.rank - 1))
        if (const TileShape shape{threads, own};
            words * shape.ownCount() + kSpareRegisters <= std::min(kRegisters / shape.threadCount(), kMostRegisters))
          all.push_back(shape);
    return all;
  }

  JoinedSteps join(const TileShape &shape) const {
    Program work = work_;
    JoinedSteps joined = result_;
    joined.shape = shape;
    if (shape.ownCount() > kMostOwnCells) throw Refusal("a thread would have too many cells");
    for (size_t axis = 0; axis < Lattice::kAxes; ++axis) {
      if (axis >= lattice_.rank && shape.cells(axis) > 1) throw Refusal("the tile has more axes than the grid");
      const Polynomial extent = lattice_.box.end.at(axis) - lattice_.box.begin.at(axis);
      joined.overlap.at(axis) = lattice_.margins.at(axis)[0] + lattice_.margins.at(axis)[1];
      if (joined.overlap.at(axis) >= shape.cells(axis)) throw Refusal("it reads too far for overlapping tiles to pay");
      const int64_t ample = std::min<int64_t>(shape.cells(axis), work.plan.onSample(extent).value() * 3 / 4);
      if (options_.leastLaunches > 0) work.plan.requireNonNegative(extent - ample, "the grid fills a tile");
      joined.extents.at(axis) = work.plan.name(concat("cells_", "xyz"[axis]), hostExpr(extent));
    }
    TileKernel tile = makeTileKernel(work, lattice_, shape, joined.pass);
    joined.scratchBytes = work.plan.name("scratch_bytes", hostExpr(tile.scratchBytes));
    joined.sharedBytes = tile.sharedBytes;
    joined.cycleCost = tile.cycleCost;
    joined.transferCost = tile.transferCost;
    const auto isStrided = [](const Lattice::Field &field) { return field.strides[0] != sizeOf(field.type); };
    joined.copies = std::ranges::any_of(lattice_.fields, isStrided) ? 2 : 1;
    transform(tile.body, [&](const Expr &node) {
      const auto values = node->variable ? standIns_.find(node->variable) : standIns_.end();
      return values == standIns_.end() ? node
                                       : load(node->type, values->second, ir::ref(joined.pass.cycle), node->unit);
    });
    structure::removeDeadCode(tile.body);
    complete(work, std::move(tile.body), joined);
    return joined;
  }

private:
  /// A parameter of the kernel that the launcher has a name for.
  Var given(const std::string &name, Type type, Storage storage = Storage::Parameter, int count = 0) {
    Var variable = makeVariable({.name = name, .type = type, .storage = storage, .count = count});
    work_.plan.sample.values[variable] = Scalar::ofInteger(ir::ref(variable)->type, 1);
    return variable;
  }

  /// Numbers that vary become loads from constants, so that no bound or check comes to rest on them.
  Kernel withoutVaryingNumbers(const Stage &stage) {
    Kernel kernel = *stage.kernel;
    for (const Var &parameter : mentionedIn(kernel.body)) {
      if (!stage.sample.changing.contains(parameter)) continue;
      if (parameter->source.starts_with('(')) throw Refusal("a private member changes from step to step");
      const Var standIn = makeVariable({.name = parameter->name,
                                        .type = parameter->type,
                                        .storage = Storage::Constant,
                                        .count = 1,
                                        .symbol = concat(" ", standIns_.size())});
      standIns_[standIn] = given(parameter->name + "_values", parameter->type, Storage::Buffer, kMostCycles);
      result_.varying.push_back({result_.chain.stages.size(), parameter, standIns_[standIn]});
      substitute(kernel.body, {{parameter, load(parameter->type, standIn, asInt(0), sizeOf(parameter->type))}});
    }
    return kernel;
  }

  Nest lift(const Step &step) {
    Kernel kernel = withoutVaryingNumbers(step.stage);
    VarMap<Expr> turns;
    for (const Var &parameter : turnsOf(step, result_.cycle))
      turns[parameter] = constant(step.stage.sample.values.at(parameter));
    substitute(kernel.body, turns);
    const Stage stage{&kernel, step.stage.sample};
    // Equal numbers are likeliest to stay so where their names are equal too.
    frontend::SequenceLaunch launch{.grid = static_cast<int>(step.kernel), .block = static_cast<int>(step.kernel)};
    for (const Var &parameter : kernel.parameters) {
      launch.arguments.resize(std::max<size_t>(launch.arguments.size(), parameter->argument + 1));
      const std::string &name = parameter->whole ? parameter->whole->name : parameter->name;
      launch.arguments[parameter->argument].value = numbers_.try_emplace(name, numbers_.size()).first->second;
    }
    SharedValues::Bound bound = values_.bind(work_, stage, launch, true);
    for (const auto &[parameter, value] : turns)
      work_.plan.require(eq(bound.own.parameters.at(parameter), value), "the grids take their turns as they did");
    result_.chain.stages.push_back(bound.own);
    geometry_ = bound.geometry;
    constexpr std::array<uint32_t, 3> kOne{1, 1, 1};
    const bool isPoint = stage.sample.grid == kOne && stage.sample.block == kOne;
    Nest nest = isPoint ? singleThreadOf(bound)
                        : liftStage(work_, bound.kernel, stage, bound.geometry, {LastRow::WholeIfSampled, true});
    if (const std::optional<Cooperation> cooperation = cooperationIn(nest.body))
      throw Refusal(cooperation->reason.text, cooperation->reason.location);
    if (!isPoint && nest.axes.empty()) throw Refusal("its threads are no nest of loops", kernel.location);
    return nest;
  }

  Nest singleThreadOf(const SharedValues::Bound &bound) {
    if (!bound.kernel.assertions.empty()) throw Refusal("the kernel has an assertion", bound.kernel.location);
    for (const auto &sides : {bound.geometry.grid, bound.geometry.block})
      for (const Var &side : sides) work_.plan.require(eq(side, 1), "the launch has one thread");
    Nest nest{.body = bound.kernel.body};
    transform(nest.body, [](const Expr &node) {
      return isBuiltin(node->op) ? integer(Type::U32, node->op == Op::BlockDim || node->op == Op::GridDim ? 1 : 0)
                                 : node;
    });
    return nest;
  }

  /// Leaves each access with an index of its own, free of counters and of tables that are known.
  void exposeCells(Nest &nest, const VarSet &written) {
    const auto simplified = [&] {
      enter(work_, nest);
      simplify(work_);
      nest.body = work_.nest.body;
    };
    for (const Var &buffer : written) writeOutLoopsOver(buffer, nest.body);
    simplified();
    transform(nest.body, [&](const Expr &node) {
      const bool isConstant = node->op == Op::Load && node->variable->storage == Storage::Constant &&
                              node->type == node->variable->type && node->unit == sizeOf(node->type);
      const auto table =
          isConstant ? options_.fixedConstants.find(node->variable->source) : options_.fixedConstants.end();
      const std::optional<int64_t> at = isConstant ? integerValue(node->operands[0]) : std::nullopt;
      return table != options_.fixedConstants.end() && at >= 0 && at < std::ssize(table->second)
                 ? integer(node->type, table->second[*at])
                 : node;
    });
    simplified();
    branchOnStores(nest.body, enter(work_, nest), written);
    simplified();
  }

  void complete(const Program &work, Block body, JoinedSteps &joined) const {
    const Kernel &first = *joined.cycle[0].stage.kernel;
    GeneratedLaunch launch{.kernel = {.name = freeName(first.name + "_steps", options_.chain.identifiers),
                                      .location = first.location,
                                      .body = std::move(body),
                                      .maxThreadsPerBlock = joined.shape.threadCount(),
                                      .dividesExactly = first.dividesExactly},
                           .grid = {ir::ref(joined.extents[0]), ir::ref(joined.extents[1]), ir::ref(joined.extents[2])},
                           .block = {asInt(1), asInt(1), asInt(1)}};
    for (const Step &step : joined.cycle) launch.kernel.roundsSums |= step.stage.kernel->roundsSums;
    completeLaunch(work, launch, options_.chain.macros);
    const VarSet changed = changedIn(launch.kernel.body);
    for (const Var &parameter : launch.kernel.parameters)
      if (isMemory(parameter) && !changed.contains(parameter)) joined.readOnly.insert(parameter);
    joined.chain.launches = {std::move(launch)};
    completeChain(work, geometry_, joined.chain, {joined.scratchBytes});
  }

  const JoinOptions &options_;
  Program work_;
  JoinedSteps result_;
  SharedValues values_;
  StageVariables geometry_;
  std::map<std::string, int> numbers_;
  VarMap<Var> standIns_;
  Lattice lattice_;
};

/// In clocks for a cycle of the sample, with the best number of cycles in a launch. The output picks that the same way.
double costOf(const JoinedSteps &joined, int multiprocessors) {
  const std::array<uint32_t, 3> &extents = joined.chain.launches[0].sample.grid;
  double least = std::numeric_limits<double>::infinity();
  for (int cycles = 1; cycles <= kMostCycles; ++cycles) {
    int64_t tiles = 1;
    for (size_t axis = 0; axis < Lattice::kAxes; ++axis) {
      const int owned = joined.shape.cells(axis) - cycles * joined.overlap.at(axis);
      if (owned < 1) return least;
      tiles *= (extents.at(axis) + owned - 1) / owned;
    }
    const int64_t waves = (tiles + multiprocessors - 1) / multiprocessors;
    least = std::min(
        least, static_cast<double>(waves * (cycles * joined.cycleCost + joined.transferCost) + kLaunchClocks) / cycles);
  }
  return least;
}

} // namespace

std::vector<JoinedSteps> joinCycle(const Cycle &cycle, const JoinOptions &options, const Chip &chip) {
  const Joiner joiner(cycle, options);
  std::vector<JoinedSteps> all;
  std::string reason = "a tile of its cells does not fit a multiprocessor";
  for (const TileShape &shape : joiner.shapes()) {
    try {
      if (JoinedSteps joined = joiner.join(shape); joined.sharedBytes <= chip.sharedBytes)
        all.push_back(std::move(joined));
    } catch (const Refusal &refusal) {
      reason = refusal.what();
    }
  }
  if (all.empty()) throw Refusal(reason);
  std::ranges::stable_sort(all, {}, [&](const JoinedSteps &joined) { return costOf(joined, chip.multiprocessors); });
  all.resize(std::min(all.size(), kShapesToTime));
  return all;
}

JoinedSteps joinCycle(const Cycle &cycle, const JoinOptions &options, const TileShape &shape) {
  return Joiner(cycle, options).join(shape);
}

} // namespace warpsmith::rewrite
