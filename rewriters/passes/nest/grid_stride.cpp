#include "rewriters/passes/nest/grid_stride.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/trips.h"
#include "rewriters/core/simplify_expr.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// The loop that ends the body, if only declarations precede it.
For *finalLoop(Block &body) {
  const auto declares = [](const Stmt &stmt) { return stmt.as<Declare>() != nullptr; };
  return !body.empty() && std::all_of(body.begin(), body.end() - 1, declares) ? loopWithoutState(body.back()) : nullptr;
}

/// Drops a guard around the final loop that only asks whether the loop makes a trip.
void dropGuardOfFirstTrip(Program &program) {
  If *guard = program.nest.body.empty() ? nullptr : program.nest.body.back().as<If>();
  const For *loop = guard && guard->otherwise.empty() && guard->then.size() == 1 ? guard->then[0].as<For>() : nullptr;
  if (!loop) return;
  const Facts known = program.facts();
  const auto isRisky = [](const Expr &node) { return node->op == Op::Div || node->op == Op::Rem; };
  const auto asksJustThat = [&] {
    return slackOf(guard->condition, known) == known.valueOf(loop->end) - known.valueOf(loop->begin) - 1;
  };
  if (!known.isStable(guard->condition) || anyNode(loop->step, isRisky) ||
      !known.assuming(program.plan.requiring(known, "indices do not wrap around"), asksJustThat))
    return;
  program.nest.body.back() = Stmt(guard->then[0]);
}

/// Replaces the final loop by one trip of it, with its counter at `position`.
void keepOneTrip(Block &body, const Expr &position) {
  For loop = std::move(*body.back().as<For>());
  body.back().node = Declare{loop.counter, cast(loop.counter->type, position)};
  append(body, std::move(loop.body));
  structure::removeDeadCode(body);
}

struct StridingLoop {
  For *loop;
  /// The threads that it strides over, and how far beyond its own position each starts.
  Axis *axis;
  int64_t offset;
  Polynomial stride, end;
};

/// This and the next two leave the program in no useful state if they fail.
std::optional<StridingLoop> findStridingLoop(Program &program) {
  dropGuardOfFirstTrip(program);
  For *loop = finalLoop(program.nest.body);
  if (!loop) return std::nullopt;
  const Facts known = program.facts();
  const auto noWrap = program.plan.requiring(known, "indices do not wrap around");
  const Polynomial stride = *known.assuming(noWrap, [&] { return std::optional(known.valueOf(loop->step)); });
  const Polynomial end = known.valueOf(loop->end), begin = known.valueOf(loop->begin);
  for (Axis &axis : program.nest.axes) {
    const int64_t offset = (begin - Polynomial::of(axis.index)).asConstant().value_or(-1);
    if (offset >= 0 && stride == axis.domain.end && Facts::isUniform(end))
      return StridingLoop{loop, &axis, offset, stride, end};
  }
  return std::nullopt;
}

std::optional<LoopAxis> convertOne(Program &program) {
  const std::optional<StridingLoop> found = findStridingLoop(program);
  if (!found) return std::nullopt;
  const auto &[loop, axis, offset, stride, end] = *found;
  if (!program.plan.requireNonNegative(kLongestAxis - end, "positions fit an int")) return std::nullopt;
  const Var old = axis->index, index = makeLocal(loop->counter->name, Type::I32);
  keepOneTrip(program.nest.body, index + offset);
  if (mentionedIn(program.nest.body).contains(old)) return std::nullopt;
  *axis = Axis::over(index, {.begin = 0, .end = end - offset, .starts = {0}, .limits = {end - offset}});
  simplify(program);
  return LoopAxis{index, stride};
}

/// Many launches have a thread for every trip, and then it does not matter what the trips share.
bool requireOneTrip(Program &program) {
  const std::optional<StridingLoop> found = findStridingLoop(program);
  if (!found) return false;
  const auto &[loop, axis, offset, stride, end] = *found;
  for (const Polynomial &slack : {stride - end, kLongestAxis - stride - end})
    if (!program.plan.requireNonNegative(slack, "no thread makes a second trip")) return false;
  Block trip{Stmt{Declare{loop->counter, loop->begin}}};
  append(trip, loop->body);
  program.nest.body.back().node = If{lt(loop->begin, loop->end), std::move(trip), {}};
  simplify(program);
  return true;
}

bool areIndependent(Program &program, const std::vector<LoopAxis> &loops) {
  return separateWrittenBuffers(program) && std::ranges::all_of(changedIn(program.nest.body), [&](const Var &written) {
           return !isGlobal(written) || tripsAreApart(program, written, loops);
         });
}

} // namespace

void parallelizeGridStrideLoops(Program &program) {
  Program trial = program;
  std::vector<LoopAxis> loops;
  while (true) {
    Program next = trial;
    const auto loop = convertOne(next);
    if (!loop) break;
    loops.push_back(*loop);
    trial = std::move(next);
  }
  if (!loops.empty() && areIndependent(trial, loops))
    program = std::move(trial);
  else if (Program single = program; requireOneTrip(single))
    program = std::move(single);
}

} // namespace warpsmith::rewrite
