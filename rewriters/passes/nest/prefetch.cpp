// The code that fills the cells is run twice: a trip early for its values, and in its place for the stores.
#include "rewriters/passes/nest/prefetch.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostHeldValues = 32;

class Prefetcher {
public:
  explicit Prefetcher(Program &program) : program_(program), known_(program.facts()) {}

  std::vector<std::string> arrays;
  Reason reason{"no loop with barriers fills shared memory from global memory"};

  void visit(Block &block) {
    for (size_t at = 0; at < block.size(); ++at) {
      Block before = block[at].as<For>() ? pipeline(block[at]) : Block();
      block.insert(block.begin() + static_cast<ptrdiff_t>(at), before.begin(), before.end());
      at += before.size();
      if (before.empty())
        for (Block *inner : blocksOf(block[at])) visit(*inner);
    }
  }

private:
  bool fills(const Stmt &stmt) const {
    const auto *store = stmt.as<Store>();
    const auto isLoaded = [&](const Expr &node) {
      return isGlobalAccess(node) || (node->variable && loaded_.contains(node->variable));
    };
    return store && isSharedAccess(store->target) && anyNode(store->value, isLoaded);
  }

  bool holdsFill(const Stmt &stmt) const {
    return anyStmt({stmt}, [&](const Stmt &inner) { return fills(inner); });
  }

  /// Gives the loop a fixed number of trips, so that each can have registers of its own.
  bool countTrips(For &loop) const {
    if (tripsOf(loop) && integerValue(loop.begin) == 0 && integerValue(loop.step) == 1) return true;
    const int64_t step = integerValue(loop.step).value_or(0);
    const facts::Interval begin = known_.rangeOf(loop.begin), end = known_.rangeOf(loop.end);
    if (step <= 0 || begin.low < 0 || std::max(begin.high, end.high) + step * facts::Wide{kMostHeldValues} > INT32_MAX)
      return false;
    const Var turn = makeLocal("turn", Type::I32);
    Block body{Stmt{Declare{loop.counter, loop.begin + cast(loop.counter->type, ref(turn)) * step}},
               Stmt{If{lt(loop.counter, loop.end), std::move(loop.body), {}}}};
    loop = countedLoop(turn, static_cast<int64_t>((end.high - begin.low + step - 1) / step), std::move(body));
    return true;
  }

  /// Puts a store to registers before each fill, which then reads those. `slot` counts the `trips` of the loops around.
  bool holdValues(Block &block, const Expr &slot, int64_t trips) {
    for (size_t at = 0; at < block.size(); ++at) {
      Stmt &stmt = block[at];
      if (!holdsFill(stmt)) continue;
      if (stmt.as<While>() || trips < 1 || trips > kMostHeldValues) return false;
      if (auto *loop = stmt.as<For>()) {
        if (!countTrips(*loop)) return false;
        loop->unrolling = Unrolling::Full;
        const int64_t more = tripsOf(*loop).value();
        if (!holdValues(loop->body, slot * more + cast(Type::I32, ir::ref(loop->counter)), trips * more)) return false;
      } else if (auto *store = stmt.as<Store>()) {
        const Type type = store->value->type;
        const Var held = makeVariable({.name = store->target->variable->name + "_next",
                                       .type = type,
                                       .storage = Storage::Private,
                                       .count = trips,
                                       .initial = std::vector(trips, Scalar{type, 0})});
        held_[held] = store->target->variable;
        const Expr place = load(type, held, slot, sizeOf(type));
        const Stmt early{Store{place, std::exchange(store->value, place)}, stmt.location};
        block.insert(block.begin() + static_cast<ptrdiff_t>(at++), early);
      } else if (!std::ranges::all_of(blocksOf(stmt), [&](Block *inner) { return holdValues(*inner, slot, trips); })) {
        return false;
      }
    }
    return true;
  }

  bool isEarly(const Stmt &stmt) const { return stmt.as<Store>() && held_.contains(targetOf(stmt)->variable); }

  /// Just what computes the values, if that is the same a trip early.
  std::optional<Block> sliceOf(const Block &fill, const For &loop) {
    Block fetch = duplicate(fill);
    editEachBlock(fetch, [&](Block &block) {
      std::erase_if(block, [](const Stmt &stmt) {
        return isBarrier(stmt) || (stmt.as<Store>() && isSharedAccess(targetOf(stmt)));
      });
    });
    const auto registers = std::views::keys(held_);
    structure::removeDeadCode(fetch, {registers.begin(), registers.end()});
    const VarSet changed = changedIn(loop.body);
    const auto isSteady = [&](const Var &variable) {
      return variable->storage != Storage::Shared && !changed.contains(variable) &&
             (!isGlobal(variable) || makeUnwritten(program_, variable));
    };
    if (anyStmt(fetch, [](const Stmt &stmt) { return stmt.as<Effect>() != nullptr; }) ||
        !std::ranges::all_of(mentionedIn(fetch), isSteady))
      return std::nullopt;
    return fetch;
  }

  /// Returns what has to come before the loop, or nothing if the loop stays as it is.
  Block pipeline(Stmt &stmt) {
    For &loop = *stmt.as<For>();
    held_.clear();
    loaded_.clear();
    forEachStmt(loop.body, [&](const Stmt &inner) {
      const auto isLoad = [](const Expr &value) { return anyNode(value, isGlobalAccess); };
      if (setBy(inner) && std::ranges::any_of(expressionsOf(inner), isLoad)) loaded_.insert(setBy(inner));
    });
    const auto first = std::ranges::find_if(loop.body, [&](const Stmt &inner) { return holdsFill(inner); });
    const auto wait = std::find_if(first, loop.body.end(), holdsBarrier);
    if (wait == loop.body.end() || !isBarrier(*wait)) return {};
    Block fill(loop.body.begin(), wait + 1), before;
    const bool isCounted = holdValues(fill, integer(Type::I32, 0), 1);
    int64_t values = 0;
    for (const auto &[held, array] : held_) values += held->count;
    if (!isCounted || values > kMostHeldValues) {
      reason = {concat("a thread may fill more than ", kMostHeldValues, " cells on a trip"), stmt.location};
      return {};
    }
    const std::optional<Block> fetch = sliceOf(fill, loop);
    if (!fetch) {
      reason = {"what a trip stages may depend on the trips before, or on what the kernel writes", stmt.location};
      return {};
    }
    const auto fetchFor = [&](const Expr &trip) {
      Block code = duplicate(*fetch);
      substitute(code, {{loop.counter, trip}});
      return Stmt{If{lt(trip, loop.end), std::move(code), {}}};
    };
    editEachBlock(fill, [&](Block &block) { std::erase_if(block, [&](const Stmt &inner) { return isEarly(inner); }); });
    fill.push_back(fetchFor(loop.counter + loop.step));
    fill.insert(fill.end(), wait + 1, loop.body.end());
    loop.body = std::move(fill);
    for (const auto &[held, array] : held_) {
      before.push_back(Stmt{Declare{held, nullptr}});
      arrays.push_back(array->name);
    }
    before.push_back(fetchFor(loop.begin));
    return before;
  }

  Program &program_;
  Facts known_;
  /// Of the loop at hand: the scalars that come from global memory, and the registers with the arrays that they fill.
  VarSet loaded_;
  VarMap<Var> held_;
};

} // namespace

void prefetch(Program &program) {
  if (!anyStmt(program.nest.body, isBarrier))
    return program.log.decline(Rewrite::Prefetch, "the kernel has no barrier");
  Program ahead = program;
  nameCoordinates(ahead);
  Prefetcher prefetcher(ahead);
  prefetcher.visit(ahead.nest.body);
  if (prefetcher.arrays.empty())
    return program.log.decline(Rewrite::Prefetch, prefetcher.reason.text, prefetcher.reason.location);
  for (const std::string &array : prefetcher.arrays) ahead.log.note(Rewrite::Prefetch, array);
  restoreCoordinates(ahead);
  program = std::move(ahead);
}

} // namespace warpsmith::rewrite
