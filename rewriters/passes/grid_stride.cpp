#include "rewriters/passes/grid_stride.h"

#include "rewriters/passes/accumulation.h"
#include "rewriters/passes/alias.h"
#include "rewriters/passes/dead_code.h"
#include "rewriters/passes/guards.h"
#include "rewriters/passes/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kIndependent = "the loop's trips are independent";
constexpr int64_t kFewestTrips = 32;

/// An axis that was a loop, and how far apart one thread's trips were.
struct Converted {
  Var index;
  Polynomial stride;
};

/// The loop that ends the body, if only declarations precede it and it carries no variable from trip to trip.
For *finalLoop(Block &body) {
  For *loop = body.empty() ? nullptr : body.back().as<For>();
  if (!loop || !std::all_of(body.begin(), body.end() - 1, [](const Stmt &stmt) { return stmt.as<Declare>(); }))
    return nullptr;
  const VarSet inside = declaredIn(loop->body);
  const auto isCarried = [&](const Var &variable) { return !isGlobal(variable) && !inside.contains(variable); };
  return std::ranges::any_of(changedIn(loop->body), isCarried) ? nullptr : loop;
}

/// Replaces the final loop by one trip of it, with its counter at `position`.
void keepOneTrip(Block &body, const Expr &position) {
  For loop = std::move(*body.back().as<For>());
  body.back().node = Declare{loop.counter, cast(loop.counter->type, position)};
  append(body, std::move(loop.body));
  removeDeadCode(body);
}

/// Leaves the program in no useful state if it fails.
std::optional<Converted> convertOne(Program &program) {
  For *loop = finalLoop(program.body);
  if (!loop) return std::nullopt;
  const Facts known = program.facts();
  const auto noWrap = program.requiring(known, "indices do not wrap around");
  const Polynomial stride = *known.assuming(noWrap, [&] { return std::optional(known.valueOf(loop->step)); });
  const Polynomial end = known.valueOf(loop->end), begin = known.valueOf(loop->begin);
  for (Axis &axis : program.axes) {
    const auto offset = (begin - Polynomial::of(axis.index)).asConstant();
    if (offset.value_or(-1) < 0 || stride != axis.domain.end || !Facts::isUniform(end)) continue;
    if (!program.requireNonNegative(kLongestAxis - end, "positions fit an int")) return std::nullopt;

    const Var old = axis.index, index = makeLocal(loop->counter->name, Type::I32);
    keepOneTrip(program.body, binary(Op::Add, ref(index), integer(Type::I32, *offset)));
    if (mentionedIn(program.body).contains(old)) return std::nullopt;
    axis = Axis::over(index, {.begin = 0, .end = end - *offset, .starts = {0}, .limits = {end - *offset}});
    simplify(program);
    return Converted{index, stride};
  }
  return std::nullopt;
}

/// Whether all that one trip touches of `memory` lies closer together than the thread's trips do.
bool tripsAreApart(Program &program, const Var &memory, const Converted &loop, const VarSet &varying) {
  std::vector<Expr> accesses;
  forEachNode(program.body, [&](const Expr &node) {
    if (node->op == Op::Load && node->variable == memory) accesses.push_back(node);
  });
  const Facts known = program.facts();
  return known.assuming(program.requiring(known, kIndependent), [&] {
    Polynomial anchor;
    const Polynomial firstOffset = known.offsetOf(accesses.front());
    for (const auto &[monomial, coefficient] : firstOffset.terms())
      if (const Polynomial term(monomial, coefficient); !term.mentions(varying)) anchor = anchor + term;
    const auto slope = anchor.coefficientOf(ref(loop.index));
    if (!slope || !Facts::isUniform(*slope) || anchor.replaced(ref(loop.index), 0).mentions({loop.index})) return false;
    if (!std::ranges::all_of(anchor.atoms(), [&](const Expr &atom) { return known.isStable(atom); })) return false;
    return std::ranges::all_of(accesses, [&](const Expr &from) {
      const auto low = known.lowerBound(known.offsetOf(from) - anchor);
      return low && std::ranges::all_of(accesses, [&](const Expr &to) {
               return known.holdsNonNegative(*slope * loop.stride - sizeOf(to->type) + *low -
                                             (known.offsetOf(to) - anchor));
             });
    });
  });
}

bool areIndependent(Program &program, const std::vector<Converted> &loops) {
  const VarSet used = mentionedIn(program.body);
  for (const Var &written : changedIn(program.body)) {
    if (!isGlobal(written)) continue;
    if (!std::ranges::all_of(
            used, [&](const Var &other) { return other == written || makeDisjoint(program, written, other); }))
      return false;
    if (areInterchangeable(accumulationsInto(program.body, written))) continue;
    VarSet varying = declaredIn(program.body);
    for (size_t inner = loops.size(); inner-- > 0; varying.insert(loops[inner].index))
      if (!tripsAreApart(program, written, loops[inner], varying)) return false;
  }
  return true;
}

} // namespace

bool parallelizeFinalLoop(Program &program) {
  Program trial = program;
  const For *loop = finalLoop(trial.body);
  if (!loop || integerValue(loop->step) != 1) return false;
  const Facts known = trial.facts();
  const Polynomial begin = known.valueOf(loop->begin), end = known.valueOf(loop->end);
  if (!Facts::isUniform(begin) || !Facts::isUniform(end) || trial.onSample(end - begin).value_or(0) < kFewestTrips ||
      !trial.requireNonNegative(begin, "positions fit an int") ||
      !trial.requireNonNegative(kLongestAxis - end, "positions fit an int"))
    return false;
  const Var index = makeLocal(loop->counter->name, Type::I32);
  keepOneTrip(trial.body, ref(index));
  trial.axes.push_back(Axis::over(index, {.begin = begin, .end = end, .starts = {begin, 0}, .limits = {end}}));
  simplify(trial);
  if (!areIndependent(trial, {{index, 1}}) || !absorbGuards(trial)) return false;
  program = std::move(trial);
  return true;
}

void parallelizeGridStrideLoops(Program &program) {
  Program trial = program;
  std::vector<Converted> loops;
  while (true) {
    Program next = trial;
    const auto loop = convertOne(next);
    if (!loop) break;
    loops.push_back(*loop);
    trial = std::move(next);
  }
  if (!loops.empty() && areIndependent(trial, loops)) program = std::move(trial);
}

} // namespace warpsmith::rewrite
