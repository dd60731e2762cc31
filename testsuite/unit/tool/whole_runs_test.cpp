// The checks of rewritten programs by whole runs, with programs built for the CPU runner.
#include "support/process.h"
#include "support/text.h"
#include "tool/flow/flow.h"
#include "tool/host/loop_trials.h"
#include "tool/host/transfers.h"
#include "tool/host/whole_check.h"
#include "tool/plan/apply.h"

#include <gmock/gmock.h>
#include <llvm/ADT/StringRef.h>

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

constexpr const char *kHeavyAndLight = R"(#include <cstdio>
#include <vector>
__global__ void heavy(unsigned *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = data[i] * 3 + i;
}
__global__ void light(unsigned *data, int step) { atomicAdd(data + threadIdx.x, step); }
int main() {
  const int n = 1 << 15;
  unsigned *data, total = 0;
  cudaMalloc(&data, n * sizeof *data);
  cudaMemset(data, 0, n * sizeof *data);
  for (int round = 0; round < 6; round++) {
    heavy<<<n / 256, 256>>>(data, n);
    for (int step = 0; step < 100; step++) light<<<1, 32>>>(data, step);
  }
  std::vector<unsigned> h(n);
  cudaMemcpy(h.data(), data, n * sizeof *data, cudaMemcpyDeviceToHost);
  for (unsigned value : h) total = total * 31 + value;
  printf("%u\n", total);
}
)";

TEST(WholeRuns, AGraphLeavesOutALaunchOnWhichAVariantSavesMuch) {
  const TemporaryFolder folder;
  const rewrite::RewriteSet rewrites{rewrite::Rewrite::Graph, rewrite::Rewrite::Coarsen};
  const Options options{.source = folder.path() / "loop.cu",
                        .output = folder.path() / "loop.opt.cu",
                        .plan = folder.path() / "plan.json",
                        .noGpu = true,
                        .allowed = rewrites,
                        .forced = rewrites};
  writeFileAtomically(options.source, kHeavyAndLight);
  std::ostringstream log;
  Console console(log, 0, false);
  WorkPool pool(1);
  optimize(options, {console, pool});
  const auto runOf = [&](const std::string &text) {
    const std::filesystem::path source = folder.path() / "run.cu", program = folder.path() / "run",
                                launches = folder.path() / "launches";
    writeFileAtomically(source, text);
    writeFileAtomically(launches, "");
    EXPECT_TRUE(warpsmith::run({{WARPSMITH_CPU_NVCC, source, "-o", program}}).succeeded());
    const std::string result = warpsmith::run({{program}, {{"CPU_RUNNER_LOG", launches}}}).output;
    return std::pair(result, readFile(launches));
  };
  const std::string expected = runOf(kHeavyAndLight).first;
  for (const auto &[afterMs, direct] : {std::pair{1.999, 0U}, {1.0, 6U}}) {
    Plan plan = readPlan(options.plan);
    plan.sources.at(0).kernels.at(0).variants.at(0).times = Times{2, afterMs};
    const auto [result, launches] = runOf(applyPlan(plan, {options.source}, console).text);
    EXPECT_EQ(result, expected);
    EXPECT_EQ(llvm::StringRef(launches).count("heavy_fast"), direct);
    EXPECT_GT(llvm::StringRef(launches).count("_Z5light"), 400U) << "the graph's nodes";
  }
}

class LoopTrials : public testing::Test {
protected:
  LoopTrials() {
    const std::vector<std::string> arguments{"width=20", "height=9", "steps=8", "reps=1"};
    Command capture{arguments, {{"CPU_RUNNER_CAPTURE", options.capture}}};
    capture.arguments.insert(capture.arguments.begin(), compile(options.source, "original"));
    EXPECT_TRUE(warpsmith::run(capture).succeeded());
    jobs = makeJobs(session.emplace(options, Services{console, pool}));
    options.runArguments = arguments;
  }

  std::filesystem::path compile(const std::string &file, const std::string &name) const {
    const Outcome outcome = warpsmith::run(
        {{WARPSMITH_CPU_NVCC, file, include, "-I" + root + "/testsuite/programs", "-o", folder.path() / name}});
    EXPECT_TRUE(outcome.succeeded()) << outcome.output;
    return folder.path() / name;
  }

  /// The first loop, after its first way has been tried.
  LoopJob tried(const ProgramBuilder &build, bool isForced = true) {
    std::vector<LoopJob> loops = findLoops(session.value(), jobs);
    loops.resize(1);
    loops[0].edit.ways.resize(1);
    loops[0].edit.isForced = isForced;
    tryLoops(session.value(), {}, build, loops, BudgetClock::time_point::max());
    return loops[0];
  }

  const std::string root = WARPSMITH_SOURCE_ROOT, include = "-I" + root + "/examples";
  TemporaryFolder folder;
  Options options{.source = root + "/testsuite/programs/simulations.cu",
                  .nvccFlags = {include, "-fmad=false"},
                  .capture = folder.path() / "capture",
                  .noGpu = true,
                  .allowed = {rewrite::Rewrite::JoinSteps},
                  .forced = {rewrite::Rewrite::JoinSteps}};
  std::ostringstream log;
  Console console{log, 0, false};
  WorkPool pool{1};
  std::optional<Session> session;
  std::vector<Job> jobs;
};

TEST_F(LoopTrials, KeepALoopThatIsRightAndDropOneThatIsNot) {
  const auto triedWithout = [&](const std::string &cut) {
    return tried([&](std::string text, const std::string &name) {
      if (const size_t at = text.find(cut); at != std::string::npos) text.erase(at, cut.size());
      writeFileAtomically(folder.path() / (name + ".cu"), text);
      return compile(folder.path() / (name + ".cu"), name);
    });
  };
  const LoopJob kept = triedWithout("");
  EXPECT_EQ(kept.edit.ways.size(), 1U);
  EXPECT_TRUE(kept.report.times.has_value());
  EXPECT_TRUE(triedWithout("pass.from = pass.to;").edit.ways.empty());
  EXPECT_EQ(jobs[0].findings.declined.at(rewrite::Rewrite::JoinSteps).text, "the program then downloads other results");
}

TEST_F(LoopTrials, AResidentKernelMayTakeNoLongerThanTheKernelsOfItsLaunches) {
  options.allowed = options.forced = {rewrite::Rewrite::Persist};
  const auto isKeptWith = [&](double kernelMs) {
    for (runtime::CapturedKernel &kernel : session.value().capture.value().kernels) kernel.totalMs = kernelMs;
    const auto build = [&](const std::string &, const std::string &name) {
      const std::string ms = name == "before" ? "300" : "100";
      writeFileAtomically(folder.path() / name,
                          "#!/bin/sh\nexec >> \"$WARPSMITH_AUDIT\"\necho 4 abc\necho loop 0 " + ms + "000000 0\n");
      std::filesystem::permissions(folder.path() / name, std::filesystem::perms::owner_all);
      return folder.path() / name;
    };
    return !tried(build, false).edit.ways.empty();
  };
  EXPECT_TRUE(isKeptWith(101));
  EXPECT_FALSE(isKeptWith(10));
  EXPECT_THAT(jobs[0].findings.declined.at(rewrite::Rewrite::Persist).text, testing::HasSubstr("would hold the GPU"));
}

/// A script stands for each program. It logs a download, and does for each rewritten kernel what the test says.
class WholeProgram : public testing::Test {
protected:
  WholeProgram() {
    writeFileAtomically(options.source,
                        "#define K(name) __global__ void name(int *a) { a[threadIdx.x] = 1; }\n"
                        "K(one) K(two) K(three)\n"
                        "void f(int *a) { one<<<1, 32>>>(a); two<<<1, 32>>>(a); three<<<1, 32>>>(a); }\n");
  }

  std::vector<std::string> faultsWith(const std::map<std::string, std::string> &deeds) {
    const Session session(options, {console, pool});
    rewrite::Edits edits;
    for (const frontend::KernelSource &kernel : session.source.kernels) edits.kernels.push_back({&kernel});
    WholeCheck check(session, [&](const std::string &text, const std::string &name) {
      std::string script = "#!/bin/sh\nexec >> \"$WARPSMITH_AUDIT\"\necho 4 abc\n";
      for (const auto &[sign, deed] : deeds)
        if (text.find(sign) != std::string::npos) script += deed + "\n";
      writeFileAtomically(folder.path() / name, script);
      std::filesystem::permissions(folder.path() / name, std::filesystem::perms::owner_all);
      return folder.path() / name;
    });
    std::vector<std::string> faults;
    for (const WholeCheck::Culprit &culprit : check.run(edits, report))
      faults.push_back(culprit.kernel->name + ": " + culprit.fault);
    EXPECT_EQ(edits.kernels.size() + faults.size(), session.source.kernels.size());
    return faults;
  }

  TemporaryFolder folder;
  Options options{.source = folder.path() / "three.cu", .runArguments = std::vector<std::string>(), .noGpu = true};
  std::ostringstream log;
  Console console{log, 0, false};
  WorkPool pool{1};
  WholeRunReport report;
};

TEST_F(WholeProgram, LosesJustThePartsThatDifferOrFail) {
  EXPECT_THAT(faultsWith({{"launch_one", "echo 4 def"}, {"launch_three", "exit 3"}}),
              testing::ElementsAre("one: the program then downloads other results",
                                   testing::StartsWith("three: the program exited")));
  EXPECT_TRUE(report.hasSameDownloads);
  EXPECT_TRUE(report.times.has_value());
}

TEST_F(WholeProgram, LosesAPartThatMakesItSlower) {
  EXPECT_THAT(faultsWith({{"launch_two", "sleep 1"}}),
              testing::ElementsAre(testing::StartsWith("two: the whole run then gets slower")));
}

TEST_F(WholeProgram, IsJudgedByItsUseOfTheGpuAndNotByASlowStart) {
  const auto uses = [](int ms) { return concat("echo 0 ", ms, "000000 > \"$WARPSMITH_CAPTURE_FOLDER/turns\""); };
  EXPECT_THAT(faultsWith({{"K(one)", uses(8)}, {"launch_two", "sleep 1; " + uses(2)}}), testing::IsEmpty());
  EXPECT_DOUBLE_EQ(report.times.value().afterMs, 2);
  EXPECT_THAT(faultsWith({{"K(one)", uses(8)}, {"launch_two", uses(90)}}),
              testing::ElementsAre(testing::StartsWith("two: the whole run then gets slower")));
}

TEST_F(WholeProgram, IsNotChargedForItsDigests) {
  EXPECT_THAT(faultsWith({{"launch_two", "sleep 1; echo spent 9000000000"}}), testing::IsEmpty());
}

TEST_F(WholeProgram, KeepsAllIfTheOriginalDisagreesWithItselfOrFails) {
  EXPECT_THAT(faultsWith({{"K(one)", "echo 4 $$"}}), testing::IsEmpty());
  EXPECT_EQ(report.note, "two runs of the original download different results");
  EXPECT_THAT(faultsWith({{"K(one)", "exit 1"}}), testing::IsEmpty());
  EXPECT_THAT(report.note, testing::StartsWith("it was not compared"));
}

TEST_F(WholeProgram, WithFloatAtomicsMayDifferOnlyIfTheOriginalDoes) {
  writeFileAtomically(options.source, readFile(options.source) +
                                          "__device__ float total;\n"
                                          "__global__ void sum(float term) { atomicAdd(&total, term); }\n"
                                          "void g() { sum<<<1, 32>>>(0.1f); }\n");
  EXPECT_THAT(faultsWith({{"launch_one", "echo 4 def"}}),
              testing::ElementsAre("one: the program then downloads other results"));
  const std::string runs = folder.path() / "runs";
  const std::string differsLate = "echo >> " + runs + "; [ $(wc -l < " + runs + ") -lt 6 ] || echo 4 late";
  EXPECT_THAT(faultsWith({{"launch_one", "echo 4 def"}, {"K(one)", differsLate}}), testing::IsEmpty());
}

TEST_F(WholeProgram, MayDifferUnderLooserNumerics) {
  options.numerics = Numerics::Fast;
  EXPECT_THAT(faultsWith({{"launch_one", "echo 4 def"}}), testing::IsEmpty());
  EXPECT_FALSE(report.hasSameDownloads);
}

} // namespace
} // namespace warpsmith::tool
