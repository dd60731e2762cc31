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

/// If it fails, it leaves the program in no useful state.
std::optional<Reason> forwardAndLift(Program &program) {
  const VarMap<facts::Interval> coordinates = nameCoordinates(program);
  if (const Var array = findUnevenArray(program.nest.body))
    return Reason{concat(array->name, " is used in pieces of different sizes")};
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
