// Between two barriers it does not matter which thread fills a cell.
#include "rewriters/passes/nest/wide_fills.h"

#include "rewriters/analyses/agreement.h"
#include "rewriters/analyses/meetings.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/coordinates.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

class FillWidener {
public:
  FillWidener(Program &program, const VarMap<facts::Interval> &coordinates)
      : program_(program), known_(program.facts()), agreement_(program.nest.body, keysOf(coordinates)) {
    for (const auto &[coordinate, range] : coordinates) {
      rank_ = rank_ + Polynomial::of(coordinate) * threads_;
      threads_ *= static_cast<int64_t>(range.high) + 1;
    }
  }

  std::vector<std::string> arrays;

  /// For a block that all threads run together.
  void visit(Block &block) {
    Block result;
    // The arrays that were filled since the last barrier, if nothing else has happened since.
    std::optional<VarSet> filled;
    if (&block == &program_.nest.body) filled.emplace();
    for (Stmt &stmt : block) {
      const Var array = stmt.as<For>() ? widen(*stmt.as<For>()) : nullptr;
      const bool isIdle = stmt.as<Declare>() && !anyNode({stmt}, isSharedAccess);
      const auto meets = [&](const Var &other) { return !array || other == array || other->count + array->count == 0; };
      if (!isBarrier(stmt) && !isIdle && (filled ? std::ranges::any_of(*filled, meets) : array != nullptr)) {
        result.push_back(barrier());
        filled.emplace();
      }
      if (array)
        filled->insert(array);
      else if (!isIdle)
        filled = isBarrier(stmt) ? std::optional(VarSet()) : std::nullopt;
      if (holdsBarrier(stmt))
        for (Block *inner : blocksOf(stmt)) visit(*inner);
      result.push_back(std::move(stmt));
    }
    if (filled && !filled->empty()) result.push_back(barrier());
    block = std::move(result);
  }

private:
  static VarSet keysOf(const VarMap<facts::Interval> &coordinates) {
    const auto keys = std::views::keys(coordinates);
    return {keys.begin(), keys.end()};
  }

  /// Returns the array that the loop fills, or null if it stays as it is.
  Var widen(For &loop) {
    const auto *store = loop.body.empty() ? nullptr : loop.body.back().as<Store>();
    const auto isName = [&](const Stmt &stmt) {
      return stmt.as<Declare>() && stmt.as<Declare>()->value && known_.isStable(stmt.as<Declare>()->value);
    };
    if (!store || !isSharedAccess(store->target) || !isGlobalAccess(store->value) ||
        !std::all_of(loop.body.begin(), loop.body.end() - 1, isName) || known_.valueOf(loop.begin) != rank_ ||
        known_.valueOf(loop.step) != threads_)
      return nullptr;
    const Expr counter = ir::ref(loop.counter);
    const int size = sizeOf(store->value->type), run = kWidestAccess / size;
    for (const Expr &access : {store->target, store->value}) {
      const Expr index = known_.expand(access->operands[0]);
      if (hasLoad(index) || !agreement_.isCommon(substitute(index, {{loop.counter, integer(counter->type, 0)}})) ||
          known_.residueOf(index).coefficientOf(counter).value_or(0) * access->unit != size)
        return nullptr;
    }
    const Polynomial end = known_.valueOf(loop.end);
    LaunchPlan plan = program_.plan;
    const char *purpose = "a tile is filled in whole runs";
    if (!Facts::isUniform(end) || !plan.require(eq(hostExpr(end) % run, 0), purpose) ||
        !plan.requireNonNegative(kLongestAxis - end, purpose))
      return nullptr;
    program_.plan = std::move(plan);

    const Var array = store->target->variable, chunk = makeLocal("chunk", counter->type),
              item = makeLocal("item", Type::I32);
    loop.body.insert(loop.body.begin(), Stmt{Declare{loop.counter, chunk * run + cast(counter->type, ir::ref(item))}});
    loop = {chunk, loop.begin, loop.end / run, loop.step, {Stmt{countedLoop(item, run, std::move(loop.body))}}};
    arrays.push_back(array->name);
    return array;
  }

  Program &program_;
  Facts known_;
  Agreement agreement_;
  Polynomial rank_;
  int64_t threads_ = 1;
};

} // namespace

void widenFills(Program &program) {
  const Block &body = program.nest.body;
  if (!program.schedule.has(Rewrite::Vectorize) || !anyStmt(body, isBarrier) || whyBlockMayPart(body)) return;
  Program wide = program;
  FillWidener widener(wide, nameCoordinates(wide));
  widener.visit(wide.nest.body);
  if (widener.arrays.empty()) return;
  for (const std::string &array : widener.arrays) wide.log.note(Rewrite::Prefetch, array + " in runs");
  restoreCoordinates(wide);
  program = std::move(wide);
}

} // namespace warpsmith::rewrite
