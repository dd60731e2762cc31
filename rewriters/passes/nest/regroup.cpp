#include "rewriters/passes/nest/regroup.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/passes/nest/merge_indices.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

Polynomial sizeAlong(Op size, int dimension) { return Polynomial::of(builtin(size, dimension)); }

Polynomial threadsAlong(int dimension) {
  return sizeAlong(Op::GridDim, dimension) * sizeAlong(Op::BlockDim, dimension);
}

/// Replaces the products of the grid's and the block's size by a variable.
void hideExtent(Program &program, int dimension) {
  const Facts known = program.facts();
  const Polynomial extent = Polynomial::of(makeLocal("extent", Type::I32));
  transform(program.nest.body, [&](const Expr &node) {
    if (node->op != Op::Mul || !isInteger(node->type)) return node;
    const Polynomial product = known.residueOf(node), times = product.quotient(threadsAlong(dimension));
    return times == 0 ? node : cast(node->type, known.toExpr(product + times * (extent - threadsAlong(dimension))));
  });
}

/// The first statement that uses the dimension for more than a thread's position in the grid and the grid's extent.
std::optional<Location> findUseOfGroups(Program program, int dimension) {
  mergeIndices(program, builtin(Op::ThreadIdx, dimension), builtin(Op::BlockIdx, dimension),
               sizeAlong(Op::BlockDim, dimension), makeLocal("position", Type::I32));
  hideExtent(program, dimension);
  structure::removeDeadCode(program.nest.body);
  const auto showsGroups = [&](const Expr &expr) {
    return anyNode(expr, [&](const Expr &node) { return isBuiltin(node->op) && node->dimension == dimension; });
  };
  if (std::ranges::any_of(program.original->assertions, showsGroups)) return program.original->location;
  std::optional<Location> use;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    if (!use && std::ranges::any_of(expressionsOf(stmt), showsGroups)) use = stmt.location;
  });
  return use;
}

std::optional<Reason> whyNotRegrouped(const Program &program) {
  const Kernel &kernel = *program.original;
  const std::array<int, 3> &block = program.schedule.block;
  const std::array<std::optional<Reason>, 3> obstacles = whyGroupsShow(kernel);
  bool differs = false;
  for (size_t dimension = 0; dimension < 3; ++dimension) {
    if (std::cmp_equal(block.at(dimension), program.plan.sample.block.at(dimension))) continue;
    if (obstacles.at(dimension)) return obstacles.at(dimension);
    differs = true;
  }
  if (!differs) return Reason{"the original's block shape is the one chosen"};
  if (kernel.maxThreadsPerBlock > 0 && block[0] * block[1] * block[2] > kernel.maxThreadsPerBlock)
    return Reason{"its __launch_bounds__ allow no such block"};
  return std::nullopt;
}

} // namespace

std::array<std::optional<Reason>, 3> whyGroupsShow(const Kernel &kernel) {
  std::array<std::optional<Reason>, 3> obstacles;
  if (const std::optional<Cooperation> cooperation = cooperationIn(kernel.body)) {
    obstacles.fill(cooperation->reason);
  } else if (kernel.makesPromises) {
    obstacles.fill(Reason{"what it tells the compiler to assume may not hold for another block", kernel.location});
  } else {
    Program program(kernel, {}, {});
    simplify(program);
    for (int dimension = 0; dimension < 3; ++dimension)
      if (const std::optional<Location> use = findUseOfGroups(program, dimension))
        obstacles.at(dimension) = {"it uses its block for more than a thread's position in the grid", *use};
  }
  return obstacles;
}

std::optional<Geometry> regroupThreads(Program &program) {
  if (const std::optional<Reason> obstacle = whyNotRegrouped(program)) {
    program.log.decline(Rewrite::BlockSize, obstacle->text, obstacle->location);
    return std::nullopt;
  }
  const std::array<int, 3> &block = program.schedule.block;
  const char *purpose = "the new blocks hold exactly the launch's threads";
  LaunchPlan &plan = program.plan;
  Geometry geometry;
  Polynomial threads = 1, inBlock = 1;
  std::vector<int> sides;
  bool fits = true;
  for (int dimension = 0; dimension < 3; ++dimension) {
    const int side = block.at(dimension);
    const Polynomial extent = threadsAlong(dimension);
    const int64_t longest = dimension == 0 ? kLongestAxis : program.target.longestGridSide * side;
    const bool isSame = std::cmp_equal(side, plan.sample.block.at(dimension));
    fits = fits && (isSame ? plan.require(eq(builtin(Op::BlockDim, dimension), side), purpose)
                           : plan.requireNonNegative(longest - extent, "CUDA accepts the new grid") &&
                                 plan.require(eq(hostExpr(extent) % side, 0), purpose));
    geometry.grid.at(dimension) = isSame ? builtin(Op::GridDim, dimension) : hostExpr(extent) / side;
    geometry.block.at(dimension) = integer(Type::U32, side);
    geometry.threads.push_back(plan.onSample(extent).value_or(1));
    threads = threads * (isSame ? sizeAlong(Op::GridDim, dimension) * side : extent);
    inBlock = inBlock * sizeAlong(Op::BlockDim, dimension);
    if (dimension == 0 || geometry.threads.back() > 1) sides.assign(block.begin(), block.begin() + dimension + 1);
  }
  if (const int wanted = block[0] * block[1] * block[2]; wanted > kThreadsOfAnyKernel)
    fits = fits && plan.requireNonNegative(inBlock - wanted, "the kernel's registers suit the block");
  if (!fits) {
    program.log.decline(Rewrite::BlockSize, "the launch's threads do not fit such blocks");
    return std::nullopt;
  }
  geometry.size = hostExpr(threads);
  std::vector<std::string> shape;
  for (const int side : sides) shape.push_back(concat(side));
  program.log.note(Rewrite::BlockSize, join(shape, "x") + " for the kernel as it is");
  return geometry;
}

} // namespace warpsmith::rewrite
