// The check of rewritten transfers by whole runs, with programs built for the CPU runner.
#include "support/process.h"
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

} // namespace
} // namespace warpsmith::tool
