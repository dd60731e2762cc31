#include "rewriters/core/program.h"

#include "support/text.h"

namespace warpsmith::rewrite {

Program::Program(const ir::Kernel &original, ir::Sample sample, Schedule schedule)
    : original(&original), schedule(std::move(schedule)),
      target(Target::withShared(this->schedule.sharedPerMultiprocessor)), nest{.body = original.body},
      plan(std::move(sample)), log(original.location) {}

bool Program::approximates(Rewrite rewrite, const std::string &what, const Location &where) {
  if (!schedule.has(rewrite)) return false;
  const std::string name = concat(what, " at line ", where.line);
  if (schedule.numerics != Numerics::Fast) {
    log.decline(rewrite, concat("changing ", what, " needs --numerics fast"), where);
    return false;
  }
  if (schedule.approximations && !schedule.approximations->contains(name)) {
    log.decline(rewrite, concat("changing ", what, " misses the tolerance"), where);
    return false;
  }
  log.noteApproximation(name, where);
  log.note(rewrite, what);
  return true;
}

} // namespace warpsmith::rewrite
