#include "rewriters/passes/nest/unstage.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/barrier_order.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/passes/nest/forward_stores.h"
#include "rewriters/passes/nest/join_tiles.h"
#include "rewriters/passes/nest/loop_nest.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// The checks come last, when the nest's bounds say how far each buffer is reached.
std::optional<Reason> requireUnordered(Program &program, const std::vector<OrderedPair> &pairs, const VarSet &sources) {
  const VarSet used = mentionedIn(program.nest.body);
  for (const auto &[written, other, where] : pairs)
    if (used.contains(written) && used.contains(other) && !makeDisjoint(program, written, other))
      return Reason{written == other ? concat("a barrier orders the accesses to ", other->name)
                                     : concat("a barrier matters if ", written->name, " overlaps ", other->name),
                    where};
  for (const Var &source : sources)
    if (used.contains(source) && !makeUnwritten(program, source))
      return Reason{concat("the kernel may write what it stages of ", source->name)};
  return std::nullopt;
}

std::optional<Reason> findExchange(const Block &body) {
  std::optional<Reason> reason;
  if (const Var array = findUnevenArray(body)) reason = {concat(array->name, " is used in pieces of different sizes")};
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *effect = stmt.as<Effect>();
    if (!reason && effect && !isBarrier(stmt) && (!effect->target || isSharedAccess(effect->target)))
      reason = {concat("threads exchange values by ", effect->name), stmt.location};
  });
  return reason;
}

/// A layout has constant strides, so arguments that give the length of a row in shared memory are fixed.
void fixRowLengths(Program &program) {
  const Facts known = program.facts();
  const Sample &sample = program.plan.sample;
  VarMap<Expr> lengths;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    if (!stmt.as<Store>() || !isSharedAccess(targetOf(stmt))) return;
    const Polynomial offset = known.residueOf(targetOf(stmt)->operands[0]);
    for (const Var &length : program.original->parameters) {
      const bool isStride = !Facts::isUniform(offset.quotient(Polynomial::of(length)));
      if (isStride && !sample.guessed.contains(length) && !sample.changing.contains(length))
        lengths[length] = constant(sample.values.at(length));
    }
  });
  for (const auto &[length, value] : lengths) {
    program.plan.require(eq(length, value), "the rows in shared memory have the length that was analysed");
    program.plan.specialized[length] = value->value;
  }
  substitute(program.nest.body, lengths);
}

/// If it fails, it leaves the program in no useful state.
std::optional<Reason> forwardAndLift(Program &program) {
  if (std::optional<Reason> reason = findExchange(program.nest.body)) return reason;
  fixRowLengths(program);
  const VarMap<facts::Interval> coordinates = nameCoordinates(program);
  const auto order = orderOfBarriers(program.nest);
  if (const auto *reason = std::get_if<Reason>(&order)) return *reason;
  const auto [doubts, sources] = forwardStores(program, coordinates);
  restoreCoordinates(program);
  if (std::optional<Reason> obstacle = liftToLoopNest(program)) return obstacle;
  joinTiledAxes(program);
  joinTiledLoops(program);
  for (const Var &variable : mentionedIn(program.nest.body))
    if (doubts.contains(variable)) return doubts.at(variable);
  return requireUnordered(program, std::get<std::vector<OrderedPair>>(order), sources);
}

} // namespace

void unstage(Program &program) {
  std::vector<std::string> arrays;
  for (const Var &variable : mentionedIn(program.nest.body))
    if (variable->storage == Storage::Shared) arrays.push_back(variable->name);
  if (arrays.empty() && !anyStmt(program.nest.body, isBarrier))
    return program.log.decline(Rewrite::Unstage, "the kernel has no shared memory and no barrier");
  Program plain = program;
  if (const std::optional<Reason> reason = forwardAndLift(plain))
    return program.log.decline(Rewrite::Unstage, reason->text, reason->location);
  plain.log.note(Rewrite::Unstage, arrays.empty() ? "barriers" : join(arrays, " "));
  program = std::move(plain);
}

} // namespace warpsmith::rewrite
