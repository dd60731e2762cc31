#include "rewriters/passes/read_only.h"

#include "rewriters/passes/alias.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {

using namespace ir;

void markReadOnly(Program &program) {
  Block everything = program.body;
  append(everything, program.border.value_or(Block()));
  const VarSet written = changedIn(everything);
  // The qualifier covers the border's code too, which the interior's footprints say nothing about.
  const bool hasOwnBorder = program.applied.contains(Rewrite::SplitBorder) ||
                            program.applied.contains(Rewrite::Coarsen) || program.applied.contains(Rewrite::Vectorize);
  const auto disjoint = hasOwnBorder ? makeDisjointEverywhere : makeDisjoint;
  std::vector<std::string> names;
  for (const Var &buffer : mentionedIn(everything)) {
    if (buffer->storage != Storage::Buffer || written.contains(buffer) || buffer->isRestrict) continue;
    Program trial = program;
    const auto overlapping =
        std::ranges::find_if(written, [&](const Var &other) { return !disjoint(trial, buffer, other); });
    if (overlapping != written.end()) {
      program.decline(Rewrite::ReadOnly, concat(buffer->name, " may overlap ", (*overlapping)->name));
      continue;
    }
    program.adoptChecks(trial);
    program.readOnly.insert(buffer);
    names.push_back(buffer->name);
  }
  if (names.empty()) return program.decline(Rewrite::ReadOnly, "every buffer is written, or is __restrict__ already");
  program.applied[Rewrite::ReadOnly] = join(names, " ");
}

} // namespace warpsmith::rewrite
