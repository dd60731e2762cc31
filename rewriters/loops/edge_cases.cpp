#include "rewriters/loops/edge_cases.h"

#include "rewriters/analyses/prover.h"
#include "rewriters/analyses/window.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kEdges = "the edges lie within the grid";

using Visit = std::function<void(Stmt &, const Prover &)>;

/// Visits what other threads could see, with the tests around it.
void forEachWrite(Block &block, const Prover &prover, const Visit &visit) {
  for (Stmt &stmt : block) {
    if (stmt.as<Effect>() || (targetOf(stmt) && isGlobal(targetOf(stmt)->variable))) visit(stmt, prover);
    for (Block *inner : blocksOf(stmt)) {
      Prover inside = prover;
      if (const auto *branch = stmt.as<If>())
        inside.learn(inner == &branch->then ? branch->condition : negate(branch->condition));
      forEachWrite(*inner, inside, visit);
    }
  }
}

/// The greatest values that the tests leave the index.
std::vector<Polynomial> ceilingsOf(const Var &index, const Prover &prover) {
  std::vector<Polynomial> ceilings;
  for (const Polynomial &slack : prover.slacks())
    if (const Polynomial ceiling = slack + Polynomial::of(index); Facts::isUniform(ceiling))
      ceilings.push_back(ceiling);
  return ceilings;
}

/// How many cells along each axis the store lies from the cell that the indices number, if that is a few.
std::optional<Cell> marginsOf(const Expr &target, Program &work, const Nest &nest) {
  constexpr int64_t kWidestMargin = 8;
  const Facts known = enter(work, nest);
  Polynomial base = *known.assuming(work.plan.requiring(known, "an index does not wrap"),
                                    [&] { return std::optional(known.offsetOf(target)); });
  std::vector<Polynomial> strides;
  for (const Axis &axis : nest.axes) {
    strides.push_back(base.coefficientOf(ir::ref(axis.index)).value_or(0));
    base = base.replaced(ir::ref(axis.index), 0);
  }
  if (std::ranges::count(strides, 0) > 0) return std::nullopt;
  std::optional<Cell> cell = cellAt(base, strides);
  if (!cell || cell->front() != 0) return std::nullopt;
  cell->erase(cell->begin());
  return std::ranges::all_of(*cell, [](int64_t cells) { return cells >= 0 && cells <= kWidestMargin; }) ? cell
                                                                                                        : std::nullopt;
}

} // namespace

void alignWithCells(Program &work, Nest &nest) {
  std::optional<Cell> margins;
  forEachStmt(nest.body, [&](const Stmt &stmt) {
    if (!margins && stmt.as<Store>() && isGlobalAccess(targetOf(stmt))) margins = marginsOf(targetOf(stmt), work, nest);
  });
  for (size_t at = 0; margins && at < nest.axes.size(); ++at) {
    Axis &axis = nest.axes[at];
    const int64_t margin = margins->at(at);
    const Polynomial begin = axis.domain.begin + margin, end = axis.domain.end + margin;
    if (margin == 0 || !work.plan.requireNonNegative(kLongestAxis - end, kEdges)) continue;
    const Var index = makeLocal(axis.index->name, Type::I32);
    nest.body.insert(nest.body.begin(), Stmt{Declare{axis.index, index - margin}});
    axis = Axis::over(index, {begin, end, {begin, 0}, {end}});
  }
}

void narrowToStores(Program &work, Nest &nest) {
  for (Axis &axis : nest.axes) {
    Program trial = work;
    const Facts known = enter(trial, nest);
    // A grid that happens to end with the data would be taken to do so always.
    const facts::Assumer assumer = [](const Polynomial & /*value*/) { return facts::Commitment(); };
    // The greatest on the sample has to be so for all the stores.
    std::vector<Polynomial> ofStores;
    bool isBounded = true;
    const auto sampled = [&](const Polynomial &value) { return trial.plan.onSample(value).value_or(INT64_MAX); };
    forEachWrite(nest.body, Prover(known, assumer), [&](Stmt & /*write*/, const Prover &prover) {
      const std::vector<Polynomial> ceilings = ceilingsOf(axis.index, prover);
      isBounded = isBounded && !ceilings.empty();
      if (isBounded) ofStores.push_back(std::ranges::min(ceilings, {}, sampled));
    });
    if (!isBounded || ofStores.empty()) continue;
    const Polynomial end = std::ranges::max(ofStores, {}, sampled) + 1;
    const auto isBefore = [&](const Polynomial &ceiling) {
      return trial.plan.requireNonNegative(end - 1 - ceiling, kEdges);
    };
    if (!std::ranges::all_of(ofStores, isBefore) || !isBefore(axis.domain.begin) ||
        !trial.plan.requireNonNegative(axis.domain.end - end, kEdges))
      continue;
    work.plan = trial.plan;
    work.plan.know(kLongestAxis - end);
    axis = Axis::over(axis.index, {axis.domain.begin, end, axis.domain.starts, {end}});
  }
}

void spellOutOwnCells(Program &work, Nest &nest) {
  const Facts known = enter(work, nest);
  const facts::Assumer assumer = work.plan.requiring(known, kEdges);
  for (const Axis &axis : nest.axes) {
    const auto strideOf = [&](const Stmt &write) {
      const Polynomial offset =
          *known.assuming(assumer, [&] { return std::optional(known.offsetOf(targetOf(write))); });
      return offset.coefficientOf(ir::ref(axis.index)).value_or(0);
    };
    VarMap<Polynomial> strides;
    forEachWrite(nest.body, Prover(known, assumer), [&](Stmt &write, const Prover & /*prover*/) {
      if (write.as<Store>() && strideOf(write) != 0) strides.try_emplace(targetOf(write)->variable, strideOf(write));
    });
    forEachWrite(nest.body, Prover(known, assumer), [&](Stmt &write, const Prover &prover) {
      auto *store = write.as<Store>();
      if (!store || !strides.contains(store->target->variable) || strideOf(write) != 0) return;
      const Polynomial &stride = strides.at(store->target->variable);
      for (const Polynomial &edge : ceilingsOf(axis.index, prover)) {
        // This is zero wherever the store is made.
        const Polynomial distance = Polynomial::of(axis.index) - edge;
        if (stride.content() % store->target->unit != 0 || !prover.holds(distance)) continue;
        const Expr cells = Facts::toWideExpr((distance * stride).quotient(store->target->unit));
        store->target = withOperands(store->target, {cast(Type::I64, store->target->operands[0]) + cells});
        return;
      }
    });
  }
}

} // namespace warpsmith::rewrite
