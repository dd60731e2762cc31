#include "rewriters/passes/block/row_cache.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/core/block_code.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Leaves room for the terms of ordered sums.
constexpr int64_t kRowBudget = 36 << 10;

bool storesAlways(const For &loop, const Var &buffer) {
  return std::ranges::any_of(loop.body,
                             [&](const Stmt &stmt) { return stmt.as<Store>() && targetOf(stmt)->variable == buffer; });
}

/// Whether each trip stores its element before anything reads it.
bool startsByStoring(const For &loop, const Var &buffer) {
  const Stmt &first =
      *std::ranges::find_if(loop.body, [&](const Stmt &stmt) { return mentionedIn({stmt}).contains(buffer); });
  return first.as<Store>() && !mentions(first.as<Store>()->value, {buffer});
}

/// One of the loop's accesses to the buffer, if trip number n only ever reaches element n from `start` on.
Expr accessToRow(const For &loop, const Var &buffer, const Facts &known, std::optional<Polynomial> &start) {
  Expr access;
  const bool strays = integerValue(loop.step) != 1 || anyNode(loop.body, [&](const Expr &node) {
                        if (node->variable != buffer) return false;
                        if (node->op != Op::Load || node->type != buffer->type) return true;
                        const Polynomial trip = Polynomial::of(loop.counter) - known.valueOf(loop.begin);
                        const Polynomial first = known.offsetOf(node) - trip * sizeOf(node->type);
                        if (!start) start = first;
                        access = withOperands(node, {known.expand(node->operands[0])});
                        return first != *start || first.mentions(declaredIn({Stmt{loop}})) ||
                               !known.isStable(access->operands[0]) || mentions(access, declaredIn(loop.body));
                      });
  return strays ? nullptr : access;
}

bool cacheRow(Program &program, const Var &buffer) {
  const Facts known = program.facts();
  std::vector<std::pair<For *, Expr>> loops;
  std::optional<Polynomial> start, length;
  for (Stmt &stmt : program.nest.body) {
    if (!mentionedIn({stmt}).contains(buffer)) continue;
    auto *loop = stmt.as<For>();
    const Expr access = loop ? accessToRow(*loop, buffer, known, start) : nullptr;
    if (!access) return false;
    const Polynomial trips = known.valueOf(loop->end) - known.valueOf(loop->begin);
    if (length.value_or(trips) != trips || !Facts::isUniform(trips)) return false;
    length = trips;
    loops.emplace_back(loop, access);
  }
  if (loops.size() < 2 || !startsByStoring(*loops[0].first, buffer) || !storesAlways(*loops[0].first, buffer))
    return false;

  Program trial = program;
  const auto capacity =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(program.plan.onSample(*length).value_or(0), 1)));
  const Var row = allocateShared(trial, buffer->name + "_row", buffer->type,
                                 capacity * (threadsPerBlock(program) / program.nest.lanesPerPoint()), kRowBudget);
  if (!row || !trial.plan.requireNonNegative(capacity - *length, "a row fits in shared memory")) return false;
  for (const Var &other : mentionedIn(program.nest.body))
    if (other != buffer && !makeDisjoint(trial, buffer, other)) return false;
  program.plan = trial.plan;
  program.nest.sharedBytes = trial.nest.sharedBytes;

  const For *lastToStore = nullptr;
  for (const auto &[loop, access] : loops)
    if (changedIn(loop->body).contains(buffer)) lastToStore = loop;
  for (const auto &[loop, access] : loops) {
    const Expr index = program.nest.indexAt(Level::Block) * capacity + cast(Type::I32, loop->counter - loop->begin);
    const Expr place = load(row->type, row, index, sizeOf(row->type));
    transform(loop->body, [&](const Expr &node) { return node->variable == buffer ? place : node; });
    if (loop != lastToStore) continue;
    // With no reader to come, the last value need not pass through shared memory.
    auto *last = loop == loops.back().first ? loop->body.back().as<Store>() : nullptr;
    if (last && last->target == place)
      last->target = access;
    else
      loop->body.push_back(Stmt{Store{access, place}});
  }
  return true;
}

} // namespace

std::vector<std::string> cacheRows(Program &program) {
  std::vector<std::string> names;
  for (const Var &buffer : changedIn(program.nest.body))
    if (buffer->storage == Storage::Buffer && cacheRow(program, buffer)) names.push_back(buffer->name);
  return names;
}

} // namespace warpsmith::rewrite
