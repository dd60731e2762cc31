#include "rewriters/passes/nest/loop_to_axis.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/trips.h"
#include "rewriters/passes/nest/guards.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kFewestTrips = 32;

/// A range for the new axis that holds every thread's trips.
struct Cover {
  Polynomial begin, end;
  /// Whether it counts from each thread's first trip, and is not the counter itself.
  bool isRelative = false;
};

/// The shorter on the sample: a triangle is covered by its square, and chunks by their length.
std::optional<Cover> coverOf(const Program &program, const Facts &known, const For &loop) {
  if (!known.isStable(loop.begin) || !known.isStable(loop.end)) return std::nullopt;
  const Polynomial begin = known.valueOf(loop.begin), end = known.valueOf(loop.end);
  // A 64-bit start that has wrapped around would look negative.
  if (!known.holdsNonNegative(kLongestAxis - begin)) return std::nullopt;
  std::vector<Cover> covers;
  if (const auto low = known.lowerBound(begin), negated = known.lowerBound(-end); low && negated)
    if (program.plan.onSample(*low) >= 0) covers.push_back({*low, -*negated});
  std::vector<Polynomial> ends{end};
  if (const Expr least = known.expand(loop.end); least->op == Op::Min)
    ends = {known.valueOf(least->operands[0]), known.valueOf(least->operands[1])};
  for (const Polynomial &limit : ends)
    if (const auto negated = known.lowerBound(begin - limit)) covers.push_back({0, -*negated, true});
  const auto lengthOf = [&](const Cover &cover) {
    return program.plan.onSample(cover.end - cover.begin).value_or(INT64_MAX);
  };
  const auto shortest = std::ranges::min_element(covers, {}, lengthOf);
  if (shortest == covers.end() || lengthOf(*shortest) < kFewestTrips || lengthOf(*shortest) > kLongestAxis)
    return std::nullopt;
  return *shortest;
}

/// The place of the only loop. Declarations after it could read what it stored.
std::optional<size_t> findLoop(Block &body) {
  const auto isStore = [](const Stmt &stmt) { return stmt.as<Store>() && isGlobal(targetOf(stmt)->variable); };
  const auto loop =
      std::ranges::find_if_not(body, [&](const Stmt &stmt) { return stmt.as<Declare>() || isStore(stmt); });
  if (loop == body.end() || !loopWithoutState(*loop) || integerValue(loop->as<For>()->step) != 1 ||
      !std::all_of(loop + 1, body.end(), isStore))
    return std::nullopt;
  return loop - body.begin();
}

/// Every point repeats the declarations, so none may read what a store around the loop writes.
bool declarationsRepeat(const Block &others) {
  const VarSet stored = changedIn(others);
  return std::ranges::none_of(others, [&](const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    return declare && declare->value && mentions(declare->value, stored);
  });
}

/// The body for one point of the new axis. Stores around the loop go to the axis's first point.
Block pointOf(Block body, size_t position, const Var &index, const Cover &cover, const Facts &known) {
  For loop = std::move(*body[position].as<For>());
  const Location where = body[position].location;
  const auto wide = [](const Expr &value) { return cast(Type::I64, value); };
  const Polynomial begin = known.valueOf(loop.begin), end = known.valueOf(loop.end);
  const Polynomial counter = Polynomial::of(index) + (cover.isRelative ? begin : 0);
  Expr isTrip = boolean(true);
  if (!cover.isRelative && begin != cover.begin) isTrip = ge(wide(ref(index)), Facts::toWideExpr(begin));
  if (end - counter != cover.end - Polynomial::of(index))
    isTrip = both(isTrip, lt(Facts::toWideExpr(counter), Facts::toWideExpr(end)));

  const Type type = loop.counter->type;
  const Expr value = cover.isRelative ? loop.begin + cast(type, ref(index)) : cast(type, ref(index));
  loop.body.insert(loop.body.begin(), Stmt{Declare{loop.counter, value}, where});
  Block point, once;
  for (size_t i = 0; i < body.size(); ++i)
    if (i != position) (body[i].as<Declare>() ? point : once).push_back(std::move(body[i]));
  if (!once.empty())
    point.push_back({If{eq(wide(ref(index)), Facts::toWideExpr(cover.begin)), std::move(once)}, where});
  point.push_back({If{isTrip, std::move(loop.body)}, where});
  return point;
}

} // namespace

bool loopToAxis(Program &program) {
  const std::optional<size_t> position = findLoop(program.nest.body);
  if (!position) return false;
  Program before = program;
  const For &loop = *before.nest.body[*position].as<For>();
  const Block others = around(loop, before.nest.body);
  if (!declarationsRepeat(others)) return false;
  const Facts known = before.facts();
  const std::optional<Cover> cover = known.assuming(before.plan.requiring(known, "indices do not wrap around"),
                                                    [&] { return coverOf(before, known, loop); });
  if (!cover || !before.plan.requireNonNegative(cover->begin, "positions fit an int") ||
      !before.plan.requireNonNegative(kLongestAxis - cover->end, "positions fit an int") ||
      !separateWrittenBuffers(before))
    return false;

  Program after = before;
  const Var index = makeLocal(loop.counter->name, Type::I32);
  after.nest.body = pointOf(before.nest.body, *position, index, *cover, before.facts());
  after.nest.axes.push_back(Axis::over(
      index, {.begin = cover->begin, .end = cover->end, .starts = {cover->begin, 0}, .limits = {cover->end}}));
  simplify(after);
  structure::removeDeadCode(after.nest.body);
  const VarSet usedAround = mentionedIn(others);
  for (const Var &written : changedIn(before.nest.body)) {
    if (!isGlobal(written)) continue;
    if (Program trial = after; !usedAround.contains(written) && tripsAreApart(trial, written, {{index, 1}})) {
      after.plan = trial.plan;
      continue;
    }
    before.plan = after.plan;
    if (!tripsMeetNowhere(before, written, loop)) return false;
    after.plan = before.plan;
  }
  if (!absorbGuards(after)) return false;
  program = std::move(after);
  return true;
}

} // namespace warpsmith::rewrite
