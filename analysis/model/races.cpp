#include "analysis/model/races.h"

#include "analysis/ir/walk.h"
#include "analysis/model/conflicts.h"
#include "analysis/model/dependences.h"
#include "analysis/model/resize.h"
#include "analysis/model/shared_races.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;

constexpr int64_t kModestSize = 512;

bool hasGuessedSize(const Kernel &kernel, const Sample &sample) {
  return std::ranges::any_of(findParameterRoles(kernel).roles, [&](const auto &entry) {
    return isSize(entry.second) && sample.guessed.contains(entry.first);
  });
}

/// The accesses whose addresses rest on a made-up offset or stride. A collision of theirs says nothing of the program.
std::set<const Node *> guessedSites(const Kernel &kernel, const Sample &sample) {
  VarSet doubtful;
  for (const auto &[parameter, role] : findParameterRoles(kernel).roles)
    if (sample.guessed.contains(parameter) && (role == Role::Offset || role == Role::Stride || role == Role::Slice))
      doubtful.insert(parameter);
  const Dependences dependences(kernel.body, false);
  const auto dependsOn = [&](const Expr &expr, const VarSet &variables) {
    return std::ranges::any_of(dependences.of(expr).variables, [&](const Var &v) { return variables.contains(v); });
  };
  std::set<const Node *> sites;
  forEachNode(kernel.body, [&](const Expr &node) {
    if (node->op == Op::Load && dependsOn(node->operands[0], doubtful)) sites.insert(node.get());
  });
  // Nor do stores in a loop of made-up length, which may run on into the next thread's row.
  VarSet counters;
  forEachStmt(kernel.body, [&](const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    if (loop && dependsOn(loop->end, sample.guessed) && integerValue(loop->step)) counters.insert(loop->counter);
    if (const Expr target = targetOf(stmt); target && dependsOn(target->operands[0], counters))
      sites.insert(target.get());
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
  if (std::optional<Reason> race = findSharedRace(kernel, sample)) return race;
  const Tracer tracer(kernel);
  const Domain domain = findDomain(tracer, sample);
  const ConflictOptions options{.ignored = guessedSites(kernel, sample)};
  const auto conflict = findConflict(tracer, sample, domain, options);
  if (!conflict) return std::nullopt;
  if (hasGuessedSize(kernel, sample)) {
    // A made-up size may exceed a stride that the source fixes. A real race is there at a modest size too.
    const Sample modest = Resizer(tracer, sample, domain).resize([](int64_t, int) { return kModestSize; }, true);
    if (!findConflict(tracer, modest, findDomain(tracer, modest), options)) return std::nullopt;
  }
  return Reason{describe(*conflict, sample), *conflict->write.location};
}

} // namespace warpsmith::model
