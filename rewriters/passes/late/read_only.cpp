#include "rewriters/passes/late/read_only.h"

#include "rewriters/analyses/alias.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {

using namespace ir;

void markReadOnly(Program &program) {
  Block everything = program.nest.body;
  append(everything, program.nest.border.value_or(Block()));
  const VarSet written = changedIn(everything);
  if (reachesAnywhere(everything))
    return program.log.decline(Rewrite::ReadOnly, "the kernel uses addresses as numbers");
  // The qualifier covers the border's code too, which the interior's footprints say nothing about.
  const auto disjoint = program.nest.usesBorder() ? makeDisjointEverywhere : makeDisjoint;
  std::vector<std::string> names;
  for (const Var &buffer : mentionedIn(everything)) {
    if (buffer->storage != Storage::Buffer || written.contains(buffer) || buffer->isRestrict) continue;
    if (usesAddressOf(buffer, everything)) {
      program.log.decline(Rewrite::ReadOnly, concat("the address of ", buffer->name, " may be compared with another"));
      continue;
    }
    Program trial = program;
    const auto overlapping =
        std::ranges::find_if(written, [&](const Var &other) { return !disjoint(trial, buffer, other); });
    if (overlapping != written.end()) {
      program.log.decline(Rewrite::ReadOnly, concat(buffer->name, " may overlap ", (*overlapping)->name));
      continue;
    }
    program.plan = trial.plan;
    program.nest.readOnly.insert(buffer);
    names.push_back(buffer->name);
  }
  if (names.empty())
    return program.log.decline(Rewrite::ReadOnly, "every buffer is written, or is __restrict__ already");
  program.log.note(Rewrite::ReadOnly, join(names, " "));
}

} // namespace warpsmith::rewrite
