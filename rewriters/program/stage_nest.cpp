#include "rewriters/program/stage_nest.h"

#include "rewriters/passes/block/unroll.h"
#include "rewriters/passes/nest/guards.h"
#include "rewriters/passes/nest/loop_nest.h"
#include "rewriters/passes/nest/loop_to_axis.h"
#include "rewriters/passes/nest/unstage.h"
#include "rewriters/passes/scalar/simplify.h"
#include "rewriters/passes/scalar/specialize.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostChannels = 4;
constexpr const char *kCovers = "each grid covers its kernel's guard";

Axis axisOver(const Var &index, const Polynomial &begin, const Polynomial &end) {
  return Axis::over(index, {.begin = begin, .end = end, .starts = {begin, 0}, .limits = {end}});
}

/// The launcher's definitions, each in terms of the arguments alone.
VarMap<Expr> definitionsIn(const HostPlan &plan) {
  VarMap<Expr> values;
  for (const HostStep &step : plan)
    if (step.variable) values[step.variable] = substitute(step.value, values);
  return values;
}

/// The tightest of the bounds on the sample, which is then required to be so. A guard wins a tie with the grid.
Polynomial tightest(Program &program, std::vector<Polynomial> bounds, int sign) {
  const VarMap<Expr> definitions = definitionsIn(program.plan.steps);
  for (Polynomial &bound : bounds) bound = Facts({}, {}).valueOf(substitute(hostExpr(bound), definitions));
  const auto rank = [&](const Polynomial &bound) {
    int nodes = 0;
    forEachNode(hostExpr(bound), [&](const Expr &node) { nodes += isBuiltin(node->op) ? 1000 : 1; });
    return std::pair(sign * program.plan.onSample(bound).value(), nodes);
  };
  const Polynomial best = *std::ranges::min_element(bounds, {}, rank);
  for (const Polynomial &bound : bounds) program.plan.requireNonNegative((bound - best) * sign, kCovers);
  return best;
}

void chooseBounds(Program &program) {
  for (Axis &axis : program.nest.axes) {
    const Polynomial begin = tightest(program, axis.domain.starts, -1), end = tightest(program, axis.domain.limits, 1);
    axis = axisOver(axis.index, begin, end);
    program.plan.know(end - begin - 1);
    program.plan.know(kLongestAxis - end);
  }
}

/// A point's channels then lie at constant distances.
void writeOutChannels(Block &body) {
  editEachBlock(body, [](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      const For *loop = stmt.as<For>();
      const int64_t trips = loop ? tripsOf(*loop).value_or(0) : 0;
      if (trips > 0 && trips <= kMostChannels && !buffersWrittenIn(loop->body).empty())
        append(result, writtenOut(*loop, trips));
      else
        result.push_back(std::move(stmt));
    }
    block = std::move(result);
  });
}

void reshape(Program &work, Nest &flat, const Nest &shaped) {
  const Axis line = flat.axes[0];
  std::vector<Axis> axes;
  Polynomial points = 1;
  for (const Axis &axis : shaped.axes) {
    // A stencil that skips its border skips as much at either end.
    const Polynomial length = axis.domain.end + axis.domain.begin;
    axes.push_back(axisOver(makeLocal(axis.index->name, Type::I32), 0, length));

    points = points * length;
  }
  if (line.domain.begin != 0 || work.plan.onSample(points) != work.plan.onSample(line.domain.end)) return;
  requireEqual(work, points, line.domain.end, "the launches cover the same elements");
  work.plan.know(kLongestAxis - points);
  flat.axes = axes;
  Expr position = ir::ref(axes.back().index);
  for (size_t i = axes.size() - 1; i-- > 0;) {
    const Expr length = cast(Type::I32, work.facts().toExpr(axes[i].domain.end));
    position = position * length + axes[i].index;
  }
  const Var index = makeLocal(line.index->name, Type::I32);
  rename(flat.body, {{line.index, index}});
  flat.body.insert(flat.body.begin(), Stmt{Declare{index, position}});
}

} // namespace

Facts enter(Program &work, const Nest &nest) {
  work.nest = nest;
  return work.facts();
}

Expr withGeometryOf(const StageVariables &variables, const Expr &expr) {
  return transform(expr, [&](const Expr &node) {
    if (node->op != Op::BlockDim && node->op != Op::GridDim) return node;
    return ir::ref((node->op == Op::BlockDim ? variables.block : variables.grid).at(node->dimension));
  });
}

void adoptPlan(Program &work, const HostPlan &plan, const StageVariables &variables) {
  VarMap<Expr> names;
  for (const HostStep &step : plan) {
    const Expr value = withGeometryOf(variables, substitute(step.value, names));
    const auto isSame = [&](const HostStep &other) { return other.variable && same(other.value, value); };
    if (!step.variable) {
      if (!work.plan.require(value, step.purpose)) throw std::logic_error("a stage's check fails in its chain");
    } else if (const auto known = std::ranges::find_if(work.plan.steps, isSame); known != work.plan.steps.end()) {
      names[step.variable] = ir::ref(known->variable);
    } else {
      names[step.variable] = ir::ref(work.plan.name(step.variable->name, value));
    }
  }
}

Nest liftStage(Program &work, const Kernel &kernel, const Stage &stage, const StageVariables &variables,
               const StageShape &shape) {
  if (!kernel.assertions.empty()) throw Refusal("the kernel has an assertion", kernel.location);
  work.plan.sample.grid = stage.sample.grid;
  work.plan.sample.block = stage.sample.block;
  Program program(kernel, work.plan.sample, work.schedule);
  if (const int limit = kernel.maxThreadsPerBlock; limit > 0) {
    Polynomial threads = 1;
    for (const Var &side : variables.block) threads = threads * Polynomial::of(side);
    program.plan.requireNonNegative(limit - threads, "CUDA reports errors as it would for the original");
  }
  simplify(program);
  if (work.schedule.has(Rewrite::Specialize)) specialize(program);
  work.plan.specialized.merge(program.plan.specialized);
  VarMap<Expr> fixed;
  for (const auto &[parameter, value] : work.plan.specialized) fixed[parameter] = constant(value);
  substitute(program.nest.body, fixed);
  if (work.schedule.has(Rewrite::Unstage) && stage.sample.sharedBytes == 0) unstage(program);
  if (program.nest.hasAxes() || !liftToLoopNest(program)) {
    if (shape.liftsLoop && program.nest.axes.size() < variables.grid.size()) loopToAxis(program);
    chooseBounds(program);
    normalizeAxes(program, shape.lastRow);
    chooseBounds(program);
    writeOutChannels(program.nest.body);
    simplify(program);
  }
  adoptPlan(work, program.plan.steps, variables);
  substitute(program.nest.body, definitionsIn(program.plan.steps));
  Nest nest{.body = std::move(program.nest.body)};
  if (!program.nest.hasAxes()) return nest;

  transform(nest.body, [&](const Expr &node) { return isBuiltin(node->op) ? withGeometryOf(variables, node) : node; });
  const auto inChain = [&](const Polynomial &bound) {
    return Facts({}, {}).valueOf(withGeometryOf(variables, hostExpr(bound)));
  };
  for (const Axis &axis : program.nest.axes) {
    const Span &span =
        nest.axes.emplace_back(axisOver(axis.index, inChain(axis.domain.begin), inChain(axis.domain.end))).domain;
    for (const Polynomial &fact : {span.begin, span.end - span.begin - 1, span.end - 1, kLongestAxis - span.end})
      work.plan.know(fact);
  }
  return nest;
}

Nest narrowedToGuards(Program &work, const Nest &nest) {
  enter(work, nest);
  if (!absorbGuards(work)) throw Refusal("no thread of the launch passes a test in its kernel");
  chooseBounds(work);
  return work.nest;
}

void matchRanks(Program &work, Nest &one, Nest &other) {
  if (one.axes.size() == 1 && other.axes.size() > 1) reshape(work, one, other);
  if (other.axes.size() == 1 && one.axes.size() > 1) reshape(work, other, one);
}

void requireEqual(Program &work, const Polynomial &one, const Polynomial &other, const std::string &purpose) {
  if (one == other) return;
  if (!work.plan.require(eq(hostExpr(one), hostExpr(other)), purpose)) throw std::logic_error("unequal sizes");
  work.plan.know(one - other);
  work.plan.know(other - one);
}

Expr isBetween(const Var &index, const Polynomial *begin, const Polynomial *end, const Facts &known) {
  Expr inside;
  for (const auto &[op, bound] : {std::pair(Op::Ge, begin), std::pair(Op::Lt, end)}) {
    if (!bound) continue;
    const Expr limit = known.toExpr(*bound), test = binary(op, cast(limit->type, ir::ref(index)), limit);
    inside = inside ? both(inside, test) : test;
  }
  return inside;
}

double pointsOf(const Program &work, const Nest &nest) {
  double points = 1;
  for (const Axis &axis : nest.axes)
    points *= static_cast<double>(work.plan.onSample(axis.domain.end - axis.domain.begin).value());
  for (size_t dimension = 0; nest.axes.empty() && dimension < 3; ++dimension)
    points *= static_cast<double>(work.plan.sample.grid.at(dimension)) * work.plan.sample.block.at(dimension);
  return points;
}

VarSet buffersReadIn(const Block &block) {
  VarSet read;
  forEachStmt(block, [&](const Stmt &stmt) {
    const auto *store = stmt.as<Store>();
    for (const Expr &expr : store ? std::vector{store->target->operands[0], store->value} : expressionsOf(stmt))
      forEachNode(expr, [&](const Expr &node) {
        if (isGlobalAccess(node)) read.insert(node->variable);
      });
  });
  return read;
}

VarSet buffersWrittenIn(const Block &block) {
  VarSet written = changedIn(block);
  std::erase_if(written, [](const Var &variable) { return !isGlobal(variable); });
  return written;
}

} // namespace warpsmith::rewrite
