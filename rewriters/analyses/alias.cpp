#include "rewriters/analyses/alias.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kNoOverlap = "the buffers do not overlap";

/// Keeps only candidates that may be the least.
void keepLeast(std::vector<Polynomial> &candidates, const Polynomial &value, const Facts &known) {
  if (std::ranges::any_of(candidates, [&](const Polynomial &other) { return known.provesNonNegative(value - other); }))
    return;
  std::erase_if(candidates, [&](const Polynomial &other) { return known.provesNonNegative(other - value); });
  candidates.push_back(value);
}

/// Bounds on the offsets reached: the least of `starts`, and the least of `negatedEnds` negated.
struct Reach {
  std::vector<Polynomial> starts;
  std::vector<Polynomial> negatedEnds;
};

std::optional<Reach> reachOf(Program &program, const Var &buffer) {
  std::vector<std::pair<Expr, int>> accesses;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    const auto *transfer = stmt.as<Transfer>();
    for (const Expr &expr : expressionsOf(stmt))
      forEachNode(expr, [&](const Expr &node) {
        if (node->op != Op::Load || node->variable != buffer) return;
        accesses.emplace_back(node, sizeOf(node->type) * (transfer && transfer->memory == node ? transfer->count : 1));
      });
  });
  if (accesses.empty()) return std::nullopt;
  const Facts known = program.facts();
  return known.assuming(program.plan.requiring(known, "strides are not negative"), [&]() -> std::optional<Reach> {
    Reach reach;
    for (const auto &[access, bytes] : accesses) {
      const Polynomial offset = known.offsetOf(access);
      const auto start = known.lowerBound(offset), negatedEnd = known.lowerBound(-offset - bytes);
      if (!start || !negatedEnd || !program.plan.onSample(*start) || !program.plan.onSample(*negatedEnd))
        return std::nullopt;
      keepLeast(reach.starts, *start, known);
      keepLeast(reach.negatedEnds, *negatedEnd, known);
    }
    return reach;
  });
}

bool requireDisjointFootprints(Program &program, const Var &first, const Var &second) {
  Program trial = program;
  const auto *a = footprintOf(trial, first), *b = a ? footprintOf(trial, second) : nullptr;
  if (!b) return false;
  const Expr apart = either(le(a->second, b->first), le(b->second, a->first));
  if (!trial.plan.require(apart, kNoOverlap)) return false;
  program.plan = trial.plan;
  return true;
}

bool requireSeparateAllocations(Program &program, const Var &first, const Var &second) {
  const auto [older, newer] = std::minmax(first, second, ByCreation());
  return program.plan.require(call(Type::Bool, kSeparateAllocations, {ref(older), ref(newer)}), kNoOverlap);
}

/// The answer where it does not depend on the launch. A pointer may lead to a __device__ variable.
std::optional<bool> disjointByKind(const Var &first, const Var &second) {
  if (first == second) return false;
  if (!isGlobal(first) || !isGlobal(second)) return true;
  if (first->storage == Storage::Anywhere || second->storage == Storage::Anywhere) return false;
  if (first->storage == Storage::Device || second->storage == Storage::Device) return first->storage == second->storage;
  return std::nullopt;
}

} // namespace

const std::pair<Expr, Expr> *footprintOf(Program &program, const Var &buffer) {
  if (!program.plan.footprints.contains(buffer)) {
    const std::optional<Reach> reach = reachOf(program, buffer);
    if (!reach) return nullptr;
    const auto address = [&](const char *suffix, Op op, const std::vector<Polynomial> &offsets, int sign) {
      Expr extreme;
      for (const Polynomial &offset : offsets)
        extreme = extreme ? binary(op, extreme, hostExpr(offset * sign)) : hostExpr(offset * sign);
      const Expr base = cast(Type::I64, ref(buffer));
      return hostExpr(program.plan.define(buffer->name + suffix, integerValue(extreme) == 0 ? base : base + extreme));
    };
    Expr from = address("_from", Op::Min, reach->starts, 1);
    program.plan.footprints[buffer] = {std::move(from), address("_to", Op::Max, reach->negatedEnds, -1)};
  }
  return &program.plan.footprints.at(buffer);
}

bool makeDisjoint(Program &program, const Var &first, const Var &second) {
  if (const auto answer = disjointByKind(first, second)) return *answer;
  const std::pair<uint64_t, uint64_t> pair = std::minmax(first->id, second->id);
  if (program.plan.disjoint.contains(pair)) return true;
  // Outside a nest, guards are not part of the bounds, which then reach into neighbouring buffers.
  if (!(program.nest.hasAxes() && requireDisjointFootprints(program, first, second)) &&
      !requireSeparateAllocations(program, first, second))
    return false;
  program.plan.disjoint.insert(pair);
  return true;
}

Var separateFromOthers(Program &program, const Var &buffer, const Block &block) {
  for (const Var &other : mentionedIn(block))
    if (other != buffer && !makeDisjoint(program, buffer, other)) return other;
  return nullptr;
}

bool makeUnwritten(Program &program, const Var &buffer) {
  Program trial = program;
  if (!std::ranges::all_of(changedIn(program.nest.body),
                           [&](const Var &other) { return makeDisjoint(trial, buffer, other); }))
    return false;
  program.plan = trial.plan;
  return true;
}

bool makeDisjointEverywhere(Program &program, const Var &first, const Var &second) {
  if (const auto answer = disjointByKind(first, second)) return *answer;
  return requireSeparateAllocations(program, first, second);
}

} // namespace warpsmith::rewrite
