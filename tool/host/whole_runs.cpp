#include "tool/host/whole_runs.h"

#include "rewriters/emit/edit/audit.h"
#include "runtime/capture/record.h"

#include <llvm/ADT/StringExtras.h>

namespace warpsmith::tool {

ProgramRunner::Timed ProgramRunner::run(const std::filesystem::path &program, Environment environment) const {
  std::vector<std::string> arguments = session_.options.runArguments.value();
  arguments.insert(arguments.begin(), program);
  const Command command{arguments, std::move(environment),
                        std::chrono::ceil<std::chrono::milliseconds>(session_.options.runTimeout)};
  // Two runs at once might write the same files.
  static std::mutex running;
  const std::lock_guard lock(running);
  const TemporaryFolder notes;
  std::optional<runtime::GpuTurn> turn;
  if (turn_ == Turn::WholeRun) turn.emplace();
  const Clock::time_point start = Clock::now();
  const auto [outcome, waited, used] = turn ? runtime::RunInTurns{warpsmith::run(command)}
                                            : runtime::runInTurns(command, session_.toolchain.nvcc.root, notes.path());
  if (!outcome.succeeded()) throw Error("the program " + outcome.describe());
  using Milliseconds = std::chrono::duration<double, std::milli>;
  return {Milliseconds(Clock::now() - start - waited).count(),
          used.count() > 0 ? std::optional(Milliseconds(used).count()) : std::nullopt};
}

ProgramRunner::Audited ProgramRunner::audit(const std::filesystem::path &program, Environment environment) const {
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "audit";
  writeFileAtomically(log, "");
  environment[rewrite::kAuditVariable] = log;
  Audited audited{run(program, std::move(environment))};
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
