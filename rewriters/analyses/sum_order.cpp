#include "rewriters/analyses/sum_order.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/swap_loops.h"

#include <algorithm>
#include <span>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// An atomic, with the statements around it.
struct Site {
  Expr target;
  std::vector<const Stmt *> around;
};

/// That gives the same sum wherever it comes among the other terms.
bool addsZero(const Effect &atomic) { return atomic.name == "atomicAdd" && isZero(atomic.arguments[0]); }

void findSites(const Block &block, const Var &memory, std::vector<const Stmt *> &around, std::vector<Site> &sites) {
  for (const Stmt &stmt : block) {
    const auto *effect = stmt.as<Effect>();
    if (effect && effect->target && effect->target->variable == memory && structure::dependsOnOrder(*effect) &&
        !addsZero(*effect))
      sites.push_back({effect->target, around});
    around.push_back(&stmt);
    for (const Block *inner : blocksOf(stmt)) findSites(*inner, memory, around, sites);
    around.pop_back();
  }
}

/// Whether a thread adds to an address at most once.
bool addsOnce(const std::vector<Site> &sites, const Facts &known) {
  for (const Site &site : sites) {
    if (!std::ranges::all_of(site.around, [](const Stmt *outer) { return outer->as<If>() != nullptr; })) return false;
    for (const Site &other : std::span(sites.data(), &site))
      if ((known.offsetOf(site.target) - known.offsetOf(other.target)).asConstant().value_or(0) == 0) return false;
  }
  return true;
}

/// Whether every point along the axis runs the atomic, on the same addresses.
bool isCommonAlong(const Site &site, const Var &axis, const Program &program, const Facts &known) {
  VarSet common;
  for (const Axis &other : program.nest.axes)
    if (other.index != axis) common.insert(other.index);
  const auto isCommon = [&](const Expr &value) {
    return !anyNode(known.expand(value), [&](const Expr &node) {
      return node->op == Op::ThreadIdx || node->op == Op::BlockIdx ||
             (node->variable && node->variable->storage != Storage::Parameter && !isGlobal(node->variable) &&
              !common.contains(node->variable));
    });
  };
  for (const Stmt *outer : site.around) {
    if (outer->as<While>() || !std::ranges::all_of(expressionsOf(*outer), isCommon)) return false;
    if (const auto *loop = outer->as<For>()) common.insert(loop->counter);
  }
  return isCommon(site.target->operands[0]);
}

} // namespace

bool requireContention(Program &program, const Polynomial &contributors) {
  // Two terms on top of a zero give one sum in either order.
  constexpr int kFewest = 3;
  return program.plan.requireNonNegative(contributors - kFewest, "the order of its float atomics varies anyway");
}

bool mayRegroup(Program &program, const Var &memory, const std::vector<LoopAxis> &loops) {
  std::vector<const Stmt *> around;
  std::vector<Site> sites;
  findSites(program.nest.body, memory, around, sites);
  if (sites.empty() || program.schedule.numerics != Numerics::Exact) return true;
  if (program.nest.orderedSums.contains(memory)) return false;
  const Facts known = program.facts();
  if (loops.empty() && addsOnce(sites, known)) return true;
  return std::ranges::any_of(program.nest.axes, [&](const Axis &axis) {
    if (!std::ranges::all_of(sites, [&](const Site &site) { return isCommonAlong(site, axis.index, program, known); }))
      return false;
    // The points of an axis that was a loop had as many threads as its stride.
    const auto loop = std::ranges::find(loops, axis.index, &LoopAxis::index);
    Program trial = program;
    if (!requireContention(trial, axis.domain.end - axis.domain.begin) ||
        (loop != loops.end() && !requireContention(trial, loop->stride)))
      return false;
    program.plan = trial.plan;
    return true;
  });
}

void findOrderedSums(Program &program) {
  for (const Var &memory : changedIn(program.nest.body))
    if (isMemory(memory) && !mayRegroup(program, memory)) program.nest.orderedSums.insert(memory);
}

} // namespace warpsmith::rewrite
