#include "rewriters/passes/block/lane_copies.h"

namespace warpsmith::rewrite {

using namespace ir;

void LaneCopies::addCounter(const Var &counter, int64_t count) {
  lane_ = lane_ + Polynomial::of(counter) * count_;
  count_ *= count;
}

Stmt LaneCopies::declareCopies(const Var &variable) {
  Variable copies = *variable;
  copies.storage = Storage::Private;
  copies.count = std::max<int64_t>(variable->count, 1) * count_;
  for (int64_t lane = 1; lane < count_; ++lane)
    copies.initial.insert(copies.initial.end(), variable->initial.begin(), variable->initial.end());
  return Stmt{Declare{copies_[variable] = makeVariable(std::move(copies)), nullptr}};
}

Expr LaneCopies::copyOf(const Expr &node, const Polynomial &lane) const {
  const Var &array = copies_.at(node->variable);
  const int size = sizeOf(array->type), unit = node->op == Op::Load ? std::min(node->unit, size) : size;
  const int64_t perLane = array->count / count_ * size / unit;
  facts::Context small;
  for (const Expr &counter : lane.atoms()) small.axes[counter->variable] = {.range = {0, count_}};
  Expr index = Facts({}, small).toExpr(lane * perLane);
  if (node->op == Op::Load) index = index + cast(index->type, node->operands[0]) * (node->unit / unit);
  return load(node->type, array, index, unit);
}

Expr LaneCopies::inFirstLane(const Expr &expr) const {
  return transform(expr, [&](const Expr &node) {
    return node->variable && copies_.contains(node->variable) ? copyOf(node, 0) : node;
  });
}

void LaneCopies::readRangeOnce(For &loop, Block &before) {
  for (const auto &[part, suffix] : {std::pair{&loop.begin, "_begin"}, {&loop.end, "_end"}, {&loop.step, "_step"}}) {
    if (!hasLoad(*part)) continue;
    const Var held = makeLocal(loop.counter->name + suffix, (*part)->type);
    before.push_back(Stmt{Declare{held, std::exchange(*part, ir::ref(held))}});
  }
}

void LaneCopies::useCopies(Block &region) const {
  transform(region, [&](const Expr &node) {
    return node->variable && copies_.contains(node->variable) ? copyOf(node, lane_) : node;
  });
  editEachBlock(region, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      if (auto *loop = stmt.as<For>()) readRangeOnce(*loop, result);
      const Var set = setBy(stmt);
      if (!set || !copies_.contains(set)) {
        result.push_back(std::move(stmt));
      } else if (auto *effect = stmt.as<Effect>()) {
        const Var returned = effect->result = makeVariable(*set);
        append(result, {stmt, Stmt{Store{copyOf(ir::ref(set), lane_), ir::ref(returned)}}});
      } else {
        for (const Expr &value : expressionsOf(std::as_const(stmt)))
          result.push_back(Stmt{Store{copyOf(ir::ref(set), lane_), value}, stmt.location});
      }
    }
    block = std::move(result);
  });
}

Block LaneCopies::forLane(Block region, std::span<const Stmt> later, Block &recomputed, Block &before) {
  const Block rest(later.begin(), later.end());
  VarSet needed = mentionedIn(rest), copied;
  needed.merge(changedIn(rest));
  for (const auto &[variable, copies] : copies_) copied.insert(variable);
  Block body = recomputed;
  for (const Stmt &stmt : region) {
    const Var declared = stmt.as<For>() ? nullptr : declaredBy(stmt);
    if (!declared) continue;
    const Expr value = stmt.as<Declare>() ? stmt.as<Declare>()->value : nullptr;
    if (value && !known_.isAssigned(declared) && known_.isStable(value) && !mentions(value, copied)) {
      recomputed.push_back(stmt);
      continue;
    }
    copied.insert(declared);
    if (needed.contains(declared)) before.push_back(declareCopies(declared));
  }
  append(body, std::move(region));
  useCopies(body);
  return duplicate(body);
}

} // namespace warpsmith::rewrite
