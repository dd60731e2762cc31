#include "tool/flow/show_ir.h"

#include "rewriters/emit/print/print_program.h"
#include "support/text.h"
#include "tool/tune/space.h"

namespace warpsmith::tool {
namespace {

rewrite::Schedule firstSeed(const Session &session, const Job &job, const ir::Sample &sample) {
  rewrite::SpaceOptions space = spaceOptionsFor(session, job);
  rewrite::RewriteSet named;
  for (const rewrite::Pass &pass : rewrite::allPasses())
    if (pass.rewrite && session.options.passesAlone.contains(pass.name)) named.insert(*pass.rewrite);
  if (!named.empty()) space.allowed = space.forced = named;
  return rewrite::seedSchedules(*job.kernel, sample, space).front();
}

} // namespace

std::string showIr(const Session &session, const std::vector<Job> &jobs) {
  const Options &options = session.options;
  std::string text;
  for (const Job &job : jobs) {
    if (options.printAfter.empty() || !job.kernel || job.launches.empty()) continue;
    const auto print = [&](const rewrite::Pass &pass, const rewrite::Program &program) {
      if (options.printAfter.contains(pass.name))
        text +=
            concat("// ", job.source->displayName, " after ", pass.name, "\n", rewrite::printProgram(program), "\n");
    };
    const Choice *choice = job.choices.empty() || !options.passesAlone.empty() ? nullptr : &job.choices.front();
    const ir::Sample &sample = choice ? choice->tunedOn.sample : job.launches.front().sample;
    rewrite::applySchedule(*job.kernel, sample, choice ? choice->variant().schedule : firstSeed(session, job, sample),
                           {options.passesAlone, print});
  }
  return text;
}

} // namespace warpsmith::tool
