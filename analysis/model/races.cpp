#include "analysis/model/races.h"

#include "analysis/ir/walk.h"
#include "analysis/model/conflicts.h"
#include "analysis/model/dependences.h"
#include "analysis/model/parameter_roles.h"
#include "support/text.h"

namespace warpsmith::model {
namespace {

using namespace ir;

/// The accesses whose addresses rest on a made-up offset or stride. A collision of theirs says nothing of the program.
std::set<const Node *> guessedSites(const Kernel &kernel, const Sample &sample) {
  VarSet doubtful;
  for (const auto &[parameter, role] : findParameterRoles(kernel).roles)
    if (sample.guessed.contains(parameter) && (role == Role::Offset || role == Role::Stride || role == Role::Slice))
      doubtful.insert(parameter);
  const Dependences dependences(kernel.body, false);
  std::set<const Node *> sites;
  forEachNode(kernel.body, [&](const Expr &node) {
    if (node->op != Op::Load) return;
    for (const Var &source : dependences.of(node->operands[0]).variables)
      if (doubtful.contains(source)) sites.insert(node.get());
  });
  return sites;
}

std::string describe(const Point &thread, const Sample &sample) {
  const Point extent = extentOf(sample);
  if (extent[2] > 1) return concat("(", thread[0], ", ", thread[1], ", ", thread[2], ")");
  return extent[1] > 1 ? concat("(", thread[0], ", ", thread[1], ")") : concat(thread[0]);
}

std::string describe(const Conflict &conflict, const Sample &sample) {
  const Access &write = conflict.write, &other = conflict.other;
  std::string action = "reads it";
  if (other.kind == AccessKind::Write) action = "writes another value there";
  if (other.kind == AccessKind::Atomic) action = "updates it atomically";
  if (other.variable() != write.variable()) action += concat(" through '", other.variable()->name, "'");
  if (other.location->line != write.location->line) action += concat(" on line ", other.location->line);
  return concat("threads race: thread ", describe(conflict.writer, sample), " writes an element of '",
                write.variable()->name, "' while thread ", describe(conflict.otherThread, sample), " ", action);
}

} // namespace

std::optional<Reason> findRace(const Kernel &kernel, const Sample &sample) {
  const Tracer tracer(kernel);
  const auto conflict =
      findConflict(tracer, sample, findDomain(tracer, sample), {.ignored = guessedSites(kernel, sample)});
  if (!conflict) return std::nullopt;
  return Reason{describe(*conflict, sample), *conflict->write.location};
}

} // namespace warpsmith::model
