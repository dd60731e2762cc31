// The checks of rewritten transfers and loops by whole runs, with programs built for the CPU runner.
#include "support/process.h"
#include "tool/host/loop_trials.h"
#include "tool/host/transfers.h"

#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

TEST(WholeRuns, PassThePipelineAndCatchOneThatDoesNotWait) {
  const std::string root = WARPSMITH_SOURCE_ROOT, include = "-I" + root + "/examples";
  const Options options{.source = root + "/testsuite/programs/batches.cu",
                        .nvccFlags = {include},
                        .runArguments = {{"rows=64", "batches=5", "chain=1", "reps=1"}},
                        .noGpu = true,
                        .forced = {rewrite::Rewrite::Streams}};
  std::ostringstream log;
  Console console(log, 0, false);
  WorkPool pool(1);
  const Session session(options, {console, pool});
  TransferReport report;
  const rewrite::Edits edits{
      .transfers = legalTransfers(session.source, {rewrite::Rewrite::Pin, rewrite::Rewrite::Streams}, report)};
  ASSERT_EQ(edits.transfers.overlapped.size(), 1U);

  std::string planted;
  const auto build = [&](std::string text, const std::string &name) {
    const std::filesystem::path program = session.scratch.path() / name, source = program.string() + ".cu";
    if (const size_t at = text.find(planted); !planted.empty() && at != std::string::npos)
      text.erase(at, planted.size());
    writeFileAtomically(source, text);
    const Outcome outcome = warpsmith::run({{WARPSMITH_CPU_NVCC, source, include, "-o", program}});
    EXPECT_TRUE(outcome.succeeded()) << outcome.output;
    return program;
  };
  setenv("CPU_RUNNER_ORDER", "reverse", 1);
  EXPECT_EQ(checkByWholeRuns(session, edits, build, report), "");
  EXPECT_TRUE(report.times.has_value());
  planted = "cudaStreamSynchronize(lanes[0].stream);";
  EXPECT_EQ(checkByWholeRuns(session, edits, build, report), "the program downloads other results");
  unsetenv("CPU_RUNNER_ORDER");
  const auto idle = [](const std::string &, const std::string &) { return std::filesystem::path("true"); };
  EXPECT_THAT(checkByWholeRuns(session, edits, idle, report), testing::HasSubstr("downloads nothing"));
}

TEST(WholeRuns, KeepALoopThatIsRightAndDropOneThatIsNot) {
  const std::string root = WARPSMITH_SOURCE_ROOT, include = "-I" + root + "/examples";
  const std::string source = root + "/testsuite/programs/simulations.cu";
  const std::vector<std::string> arguments{"width=20", "height=9", "steps=8", "reps=1"};
  const TemporaryFolder folder;
  const auto compile = [&](const std::string &file, const std::string &name) {
    const Outcome outcome = warpsmith::run(
        {{WARPSMITH_CPU_NVCC, file, include, "-I" + root + "/testsuite/programs", "-o", folder.path() / name}});
    EXPECT_TRUE(outcome.succeeded()) << outcome.output;
    return folder.path() / name;
  };
  Command capture{arguments, {{"CPU_RUNNER_CAPTURE", folder.path() / "capture"}}};
  capture.arguments.insert(capture.arguments.begin(), compile(source, "original"));
  ASSERT_TRUE(warpsmith::run(capture).succeeded());
  Options options{.source = source,
                  .nvccFlags = {include, "-fmad=false"},
                  .capture = folder.path() / "capture",
                  .noGpu = true,
                  .allowed = {rewrite::Rewrite::JoinSteps},
                  .forced = {rewrite::Rewrite::JoinSteps}};
  std::ostringstream log;
  Console console(log, 0, false);
  WorkPool pool(1);
  Session session(options, {console, pool});
  std::vector<Job> jobs = makeJobs(session);
  options.runArguments = arguments;

  const auto tried = [&](const std::string &cut) {
    std::vector<LoopJob> loops = findLoops(session, jobs);
    loops.resize(1);
    loops[0].edit.ways.resize(1);
    const auto build = [&](std::string text, const std::string &name) {
      if (const size_t at = text.find(cut); at != std::string::npos) text.erase(at, cut.size());
      writeFileAtomically(folder.path() / (name + ".cu"), text);
      return compile(folder.path() / (name + ".cu"), name);
    };
    tryLoops(session, {}, build, loops, BudgetClock::time_point::max());
    return loops[0];
  };
  const LoopJob kept = tried("");
  EXPECT_EQ(kept.edit.ways.size(), 1U);
  EXPECT_TRUE(kept.report.times.has_value());
  EXPECT_TRUE(tried("pass.from = pass.to;").edit.ways.empty());
  EXPECT_EQ(jobs[0].findings.declined.at(rewrite::Rewrite::JoinSteps).text, "the program then downloads other results");
}

} // namespace
} // namespace warpsmith::tool
