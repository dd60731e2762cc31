#include "tool/host/whole_runs.h"

#include "rewriters/emit/edit/audit.h"
#include "support/process.h"

#include <llvm/ADT/StringExtras.h>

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

ProgramRunner::Audited ProgramRunner::audit(const std::filesystem::path &program, Environment environment) const {
  const std::filesystem::path log = session_.scratch.path() / "audit";
  writeFileAtomically(log, "");
  environment[rewrite::kAuditVariable] = log;
  Audited audited{.ms = run(program, std::move(environment))};
  const std::string text = readFile(log);
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    if (int64_t nanoseconds = 0; line.consume_front("spent ") && llvm::to_integer(line, nanoseconds))
      audited.ms -= static_cast<double>(nanoseconds) / 1e6;
    else if (!line.empty())
      audited.record += line.str() + "\n";
  }
  return audited;
}

} // namespace warpsmith::tool
