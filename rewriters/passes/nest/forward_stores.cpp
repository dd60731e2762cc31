// Threads do not race, so a read sees the stores that stand before it, whether or not a barrier lies in between.
#include "rewriters/passes/nest/forward_stores.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/filling.h"
#include "rewriters/analyses/phases.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A loop that fills shared memory has no use for a longer range.
constexpr int64_t kLongestFill = 1 << 18;
constexpr int kLargestStagedValue = 400;

bool storesToShared(const Stmt &stmt) { return stmt.as<Store>() && isSharedAccess(stmt.as<Store>()->target); }

VarSet readIn(const Stmt &outer) {
  VarSet read;
  forEachStmt({outer}, [&](const Stmt &stmt) {
    for (const Expr &expr : valuesReadBy(stmt))
      forEachNode(expr, [&](const Expr &node) {
        if (node->op == Op::Load) read.insert(node->variable);
      });
  });
  return read;
}

class Forwarder {
public:
  explicit Forwarder(Program &program)
      : program_(program), before_(program.nest.body), context_(contextWithTrips()), known_(before_, context_),
        fillings_(before_, context_) {}

  Forwarding run(const VarMap<facts::Interval> &coordinates) {
    Place start{.now = Circumstances(known_), .indices = coordinates};
    visit(program_.nest.body, start);
    return std::move(result_);
  }

private:
  /// A place in the body, as any thread of the block would describe it.
  struct Place {
    /// Over the body's own variables. All else is over the indices, the common counters and the launch.
    Circumstances now;
    VarMap<Expr> values;
    std::vector<Expr> conditions;
    VarMap<facts::Interval> indices;
    /// The counters of the loops around it that have barriers.
    VarSet common;
    /// Those of the loops inside these.
    std::vector<Var> loops;
    /// False in a loop whose trips are no index.
    bool isCounted = true;
  };

  facts::Context contextWithTrips() {
    facts::Context context = program_.context();
    forEachStmt(program_.nest.body, [&](const Stmt &stmt) {
      const auto *loop = stmt.as<For>();
      const int64_t step = loop ? integerValue(loop->step).value_or(0) : 0;
      if (step < 1 || step > kLongestFill || !anyStmt(loop->body, storesToShared)) return;
      const Var trip = trips_[loop->counter] = makeLocal("trip", Type::I32);
      context.axes[trip] = {{0}, {kLongestFill / step}, {0, kLongestFill / step}};
    });
    return context;
  }

  /// Null if it depends on more than a Place can name.
  static Expr described(const Expr &expr, const Place &place) {
    const Expr value = substitute(expr, place.values);
    int size = 0;
    const auto isBeyond = [&](const Expr &node) {
      const Var &variable = node->variable;
      if (++size > kLargestStagedValue) return true;
      if (!variable) return false;
      if (variable->storage == Storage::Local)
        return !place.indices.contains(variable) && !place.common.contains(variable);
      return variable->storage == Storage::Private || variable->storage == Storage::Shared;
    };
    return anyNode(value, isBeyond) ? nullptr : value;
  }

  Expr forwarded(const Expr &expr, const Circumstances &now) {
    if (!anyNode(expr, isSharedAccess)) return expr;
    std::vector<Expr> operands{forwarded(expr->operands[0], now)};
    for (size_t at = 1; at < expr->operands.size(); ++at) {
      const Expr &test = operands[0];
      const bool isIfFalse = expr->op == Op::LogicalOr || at == 2;
      operands.push_back(forwarded(expr->operands[at], isLazy(expr) ? now.with(isIfFalse ? negate(test) : test) : now));
    }
    const Expr node = withOperands(expr, std::move(operands));
    return isSharedAccess(node) ? stagedValue(node, stores_, known_, now, result_.doubts) : node;
  }

  /// A test of values that may change says nothing about later statements.
  Circumstances after(const Expr &test, const Circumstances &now) const {
    if (test->op == Op::LogicalAnd) return after(test->operands[1], after(test->operands[0], now));
    return known_.isStable(test) ? now.with(test) : now;
  }

  void visit(Block &block, Place &place) {
    for (Stmt &stmt : block) {
      if (storesToShared(stmt)) {
        noteStore(stmt, place);
        continue;
      }
      if (stmt.as<For>() || stmt.as<While>()) {
        visitLoop(stmt, place);
        continue;
      }
      for (Expr *slot : expressionsOf(stmt)) *slot = forwarded(*slot, place.now);
      if (auto *branch = stmt.as<If>())
        visitBranch(*branch, place);
      else
        noteValues(stmt, place);
    }
  }

  static void noteValues(const Stmt &stmt, Place &place) {
    const Var set = setBy(stmt);
    const std::vector<Expr> given = stmt.as<Effect>() ? std::vector<Expr>() : expressionsOf(stmt);
    const Expr value = set && !given.empty() ? described(given.front(), place) : nullptr;
    for (const Var &changed : changedIn({stmt})) place.values.erase(changed);
    if (value) place.values[set] = value;
  }

  void visitBranch(If &branch, Place &place) {
    const Expr test = described(branch.condition, place);
    const auto visitArm = [&](Block &arm, bool isTaken) {
      Place inside = place;
      inside.now = after(isTaken ? branch.condition : negate(branch.condition), place.now);
      inside.conditions.push_back(test && !isTaken ? negate(test) : test);
      visit(arm, inside);
      return inside.values;
    };
    // Threads that take the other way have left before the first barrier.
    const VarMap<Expr> ifFalse = visitArm(branch.otherwise, false), ifTrue = visitArm(branch.then, true);
    place.values.clear();
    for (const auto &[variable, value] : ifTrue) {
      if (!ifFalse.contains(variable)) continue;
      const Expr &other = ifFalse.at(variable);
      if (value == other || test) place.values[variable] = value == other ? value : select(test, value, other);
    }
  }

  void visitLoop(Stmt &stmt, Place &place) {
    Block &body = *blocksOf(stmt).front();
    const VarSet changed = changedIn(body);
    for (const Var &variable : changed) place.values.erase(variable);
    Place inside = place;
    const bool hasPhases = anyStmt(body, isBarrier);
    // A trip may read what another wrote to these.
    VarSet carried = hasPhases ? changed : readIn(stmt);
    std::erase_if(carried,
                  [&](const Var &array) { return array->storage != Storage::Shared || !changed.contains(array); });
    if (hasPhases)
      inside.common.insert(stmt.as<For>()->counter);
    else if (anyStmt(body, storesToShared))
      inside.isCounted &= carried.empty() && stmt.as<For>() && enterFillingLoop(*stmt.as<For>(), inside);
    const auto forgetTrip = [&] {
      for (const Var &array : carried)
        stores_.push_back(
            {.array = array,
             .doubt = {concat("a cell of ", array->name, " may hold what an earlier trip left in it"), stmt.location}});
    };
    forgetTrip();
    // Its test is made again after each trip.
    if (auto *loop = stmt.as<While>()) loop->condition = forwarded(loop->condition, place.now);
    visit(body, inside);
    forgetTrip();
  }

  bool enterFillingLoop(const For &loop, Place &place) {
    const Expr begin = described(loop.begin, place), end = described(loop.end, place);
    if (!begin || !end || !trips_.contains(loop.counter)) return false;
    const auto isShort = [&] {
      const Polynomial first = known_.valueOf(begin);
      return known_.holdsNonNegative(kLongestFill + first - known_.valueOf(end)) &&
             known_.holdsNonNegative(INT32_MAX - 2 * kLongestFill - first);
    };
    if (!known_.assuming(program_.plan.requiring(known_, "the loops that fill shared memory are short"), isShort))
      return false;
    const Var &trip = trips_.at(loop.counter);
    const Expr counter = place.values[loop.counter] = begin + cast(begin->type, ref(trip)) * loop.step;
    place.indices[trip] = known_.rangeOf(ref(trip));
    place.conditions.push_back(lt(counter, end));
    place.loops.push_back(loop.counter);
    return true;
  }

  void noteStore(const Stmt &stmt, const Place &place) {
    const Store &store = *stmt.as<Store>();
    const Var &array = store.target->variable;
    StagedCells cells{.array = array, .loop = place.loops.empty() ? nullptr : place.loops.front()};
    const Expr index = described(forwarded(store.target->operands[0], place.now), place);
    if (index && place.isCounted && std::ranges::count(place.conditions, nullptr) == 0) {
      Filling filling{place.indices, withOperands(store.target, {index}), place.conditions,
                      described(forwarded(store.value, place.now), place)};
      for (const Var &counter : place.loops) filling.counters.push_back(place.values.at(counter));
      if (!fillings_.describe(std::move(filling), cells)) return;
    }
    cells.doubt = {cells.layout ? concat("what is stored in ", array->name, " is no short formula of global data")
                                : concat("it is not known which thread fills which cell of ", array->name),
                   stmt.location};
    const auto noteSources = [&](const Expr &part) {
      forEachNode(part, [&](const Expr &node) {
        if (isGlobalAccess(node)) result_.sources.insert(node->variable);
      });
    };
    std::ranges::for_each(cells.conditions, noteSources);
    for (const Expr &part : {index, cells.value})
      if (part) noteSources(part);
    stores_.push_back(std::move(cells));
  }

  Program &program_;
  Block before_;
  /// By their loops' counters. Making `context_` fills it.
  VarMap<Var> trips_;
  facts::Context context_;
  Facts known_;
  FillingAnalysis fillings_;
  std::vector<StagedCells> stores_;
  Forwarding result_;
};

} // namespace

Forwarding forwardStores(Program &program, const VarMap<facts::Interval> &coordinates) {
  Forwarding result = Forwarder(program).run(coordinates);
  editEachBlock(program.nest.body, [](Block &block) {
    std::erase_if(block, [](const Stmt &stmt) { return isBarrier(stmt) || storesToShared(stmt); });
  });
  return result;
}

} // namespace warpsmith::rewrite
