#include "tool/host/whole_runs.h"

#include "rewriters/emit/edit/audit.h"
#include "support/process.h"

namespace warpsmith::tool {

double ProgramRunner::run(const std::filesystem::path &program, Environment environment) const {
  std::vector<std::string> arguments = session_.options.runArguments.value();
  arguments.insert(arguments.begin(), program);
  const runtime::GpuTurn turn;
  const Clock::time_point start = Clock::now();
  const Outcome outcome = warpsmith::run(
      {arguments, std::move(environment), std::chrono::ceil<std::chrono::milliseconds>(session_.options.runTimeout)});
  if (!outcome.succeeded()) throw Error("the program " + outcome.describe());
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::string ProgramRunner::auditOf(const std::filesystem::path &program, Environment environment) const {
  const std::filesystem::path log = session_.scratch.path() / "audit";
  writeFileAtomically(log, "");
  environment[rewrite::kAuditVariable] = log;
  run(program, std::move(environment));
  return readFile(log);
}

} // namespace warpsmith::tool
