// No two threads may meet in a cell between barriers, so running them in lockstep gives what any order would.
#include "rewriters/analyses/block_trace.h"

#include <algorithm>
#include <numeric>

namespace warpsmith::rewrite {

using namespace ir;

namespace {
constexpr int kMostTracedTrips = 64;
}

void BlockTrace::skip(const Stmt &stmt) {
  const VarSet changed = changedIn({stmt});
  const auto *declare = stmt.as<Declare>();
  for (int thread = 0; thread < threads(); ++thread) {
    for (const Var &variable : changed) locals_[thread].erase(variable);
    if (!declare || !declare->value || hasLoad(declare->value)) continue;
    if (const Expr value = valueOf(declare->value, thread)) locals_[thread][declare->variable] = value;
  }
}

bool BlockTrace::run(const Stmt &stmt) {
  std::vector<int> all(threads());
  std::iota(all.begin(), all.end(), 0);
  return run(stmt, all);
}

bool BlockTrace::run(const Block &block, const std::vector<int> &active) {
  return active.empty() || std::ranges::all_of(block, [&](const Stmt &stmt) { return run(stmt, active); });
}

bool BlockTrace::run(const Stmt &stmt, const std::vector<int> &active) {
  if (isBarrier(stmt)) {
    users_.clear();
    hasPassedBarrier_ = true;
    return std::ssize(active) == threads();
  }
  if (const auto *branch = stmt.as<If>()) return runBranch(*branch, active);
  if (const auto *loop = stmt.as<While>()) return runLoop(loop->condition, loop->body, active);
  if (const auto *loop = stmt.as<For>()) return run(asWhile(*loop), active);
  if (const auto *update = stmt.as<Store>())
    return std::ranges::all_of(active, [&](int thread) { return store(update->target, update->value, thread); });
  if (!stmt.as<Assign>() && !stmt.as<Declare>()) return false;
  const Var variable = setBy(stmt);
  for (const Expr &value : expressionsOf(stmt))
    for (const int thread : active)
      if (!(locals_[thread][variable] = valueOf(value, thread))) return false;
  return true;
}

bool BlockTrace::runBranch(const If &branch, const std::vector<int> &active) {
  std::vector<int> taken, others;
  for (const int thread : active) {
    const Expr condition = valueOf(branch.condition, thread);
    if (!condition) return false;
    if (const auto known = integerValue(condition)) {
      (*known != 0 ? taken : others).push_back(thread);
      continue;
    }
    // A store that depends on the data is a choice between the new value and the old.
    const auto *update = branch.then.size() == 1 && branch.otherwise.empty() ? branch.then[0].as<Store>() : nullptr;
    if (!update || !store(update->target, select(branch.condition, update->value, update->target), thread))
      return false;
  }
  return run(branch.then, taken) && run(branch.otherwise, others);
}

bool BlockTrace::runLoop(const Expr &condition, const Block &body, std::vector<int> active) {
  while (!active.empty()) {
    std::vector<int> staying;
    for (const int thread : active) {
      const Expr more = valueOf(condition, thread);
      if (!more || !integerValue(more)) return false;
      if (integerValue(more) != 0) staying.push_back(thread);
    }
    if (++trips_ > kMostTracedTrips || !run(body, staying)) return false;
    active = std::move(staying);
  }
  return true;
}

bool BlockTrace::store(const Expr &target, const Expr &value, int thread) {
  const Expr result = valueOf(value, thread);
  const auto cell = result ? touch(target, thread, true) : std::nullopt;
  if (!cell) return false;
  const int previous = numberIn(*cell, target->type);
  written[*cell] = static_cast<int>(values.size());
  values.push_back({*cell, target->type, result, previous});
  return true;
}

Expr BlockTrace::valueOf(const Expr &expr, int thread) {
  if (expr->op == Op::ThreadIdx) return integer(Type::U32, coordinateOf(thread, expr->dimension, sides_));
  if (isBuiltin(expr->op)) return nullptr;
  if (expr->op == Op::Variable) {
    const auto found = locals_[thread].find(expr->variable);
    return found == locals_[thread].end() ? nullptr : found->second;
  }
  if (expr->op == Op::Load) {
    const auto cell = touch(expr, thread, false);
    const int number = cell ? numberIn(*cell, expr->type) : 0;
    return cell && values[number].type == expr->type ? withOperands(expr, {integer(Type::I32, number)}) : nullptr;
  }
  std::vector<Expr> operands;
  std::vector<Scalar> constants;
  for (const Expr &operand : expr->operands) {
    const Expr value = operands.emplace_back(valueOf(operand, thread));
    if (!value) return nullptr;
    const auto known = integerValue(value);
    if (known) constants.push_back(value->value);
    if (!known || operands.size() > 1) continue;
    if (expr->op == Op::Select) return valueOf(expr->operands[*known != 0 ? 1 : 2], thread);
    if (expr->op == Op::LogicalAnd || expr->op == Op::LogicalOr)
      return (*known != 0) == (expr->op == Op::LogicalOr) ? value : valueOf(expr->operands[1], thread);
  }
  const auto folded = !operands.empty() && constants.size() == operands.size() ? fold(*expr, constants) : std::nullopt;
  return folded ? constant(*folded) : withOperands(expr, std::move(operands));
}

std::optional<SharedCell> BlockTrace::touch(const Expr &access, int thread, bool writes) {
  const Expr index = valueOf(access->operands[0], thread);
  if (access->variable->storage != Storage::Shared || !hasPassedBarrier_ || !index || !integerValue(index))
    return std::nullopt;
  SharedCell cell{access->variable, *integerValue(index) * access->unit};
  Users &users = users_[cell];
  const auto isOther = [&](int user) { return user != kNobody && user != thread; };
  if (isOther(users.writer) || (writes && isOther(users.reader))) return std::nullopt;
  int &user = writes ? users.writer : users.reader;
  user = isOther(user) ? kSeveral : thread;
  return cell;
}

int BlockTrace::numberIn(const SharedCell &cell, Type type) {
  if (const auto found = written.find(cell); found != written.end()) return found->second;
  const auto [entry, isNew] = initial_.try_emplace(cell, static_cast<int>(values.size()));
  if (isNew) values.push_back({cell, type});
  return entry->second;
}

} // namespace warpsmith::rewrite
