// Capture and replay on a real GPU. Without one, every test here skips.
#include "runtime/capture/record.h"
#include "runtime/compile/compiler.h"
#include "runtime/replay/replayer.h"
#include "support/process.h"
#include "support/text.h"
#include "testsuite/unit/runtime/common.h"

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

const CapturedKernel &kernelOf(const Capture &capture, const std::string &name) {
  for (const CapturedKernel &kernel : capture.kernels)
    if (kernel.name == name) return kernel;
  throw Error("the capture has no kernel " + name);
}

/// What is slow to make, shared by the tests of one process.
struct Bench {
  Replayer replayer{toolkit};
  Compiler compiler{toolkit, {}};
  TemporaryFolder folder;
  std::map<std::string, Capture> captures;

  fs::path build(const std::string &name, std::vector<std::string> arguments = {}) const {
    fs::path file = folder.path() / name;
    if (fs::exists(file)) return file;
    arguments.insert(arguments.begin(),
                     {toolkit / "bin/nvcc", "-arch=" + replayer.device().arch, fixtures / "program.cu", "-o", file});
    if (const Outcome outcome = run({arguments}); !outcome.succeeded()) throw Error(outcome.output);
    return file;
  }

  const Capture &capture(const std::string &scenario) {
    if (!captures.contains(scenario))
      captures[scenario] = record({{build("program"), scenario}, folder.path() / scenario, toolkit});
    return captures[scenario];
  }
};

class OnGpu : public testing::Test {
protected:
  void SetUp() override {
    static std::optional<Bench> shared;
    static const std::string obstacle = errorFrom([] { shared.emplace(); });
    if (obstacle.starts_with("no usable GPU")) GTEST_SKIP() << obstacle;
    ASSERT_TRUE(shared) << obstacle;
    bench = &*shared;
    replayer = &shared->replayer;
  }

  /// Loads the kernel's first launch as `original`.
  void load(const std::string &scenario, const std::string &name) {
    const Capture &capture = bench->capture(scenario);
    const CapturedKernel &kernel = kernelOf(capture, name);
    if (const std::string failure = replayer->load(capture, kernel.launches.at(0)); !failure.empty())
      throw Error(failure);
    original = asCaptured(kernel.launches[0], {.file = capture.folder / kernel.cubin, .name = name});
  }

  unsigned define(Data data, const std::vector<BufferUse> &buffers = {}) {
    const CaseResult result = replayer->defineCase({original, data, buffers});
    EXPECT_EQ(result.failure, "");
    EXPECT_TRUE(result.writes);
    EXPECT_TRUE(result.deterministic);
    return result.id;
  }

  unsigned defineFilter(Data data) {
    const Argument &view = original.arguments.at(0);
    return define(data, {{view.addressAt(8), Element::F32, true}, {view.addressAt(16), Element::F32, true, true}});
  }

  Launch compiled(const std::string &source) {
    const Compiled result = bench->compiler.compile(source, replayer->device().arch);
    if (!result.succeeded()) throw Error(result.log);
    Launch launch = original;
    launch.code = {.file = result.cubin, .name = "candidate", .globals = {{"w", "weights"}, {"count", "launches"}}};
    return launch;
  }

  /// The filter, with `statement` run after each store.
  Launch filterWith(const std::string &statement) {
    return compiled(concat(R"(struct View { int size; const float *in; float *out; };
      __constant__ float w[2];
      __device__ unsigned count;
      extern "C" __global__ void candidate(View v, float bias) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i == 0) ++count;
        if (i >= v.size) return;
        v.out[i] = fmaf(v.in[i], w[i & 1], bias);)",
                           statement, "}"));
  }

  Bench *bench = nullptr;
  Replayer *replayer = nullptr;
  Launch original;
};

TEST_F(OnGpu, CapturesArgumentsVariablesAndTimes) {
  const Capture &capture = bench->capture("plain");
  EXPECT_EQ(capture.arch, replayer->device().arch);
  const CapturedKernel &filter = kernelOf(capture, "filter");
  ASSERT_EQ(filter.launches.size(), 1U);
  const CapturedLaunch &launch = filter.launches[0];
  EXPECT_EQ(launch.replayObstacle(), "");
  EXPECT_EQ(launch.count, 3U);
  EXPECT_GT(launch.totalMs, 0);
  EXPECT_DOUBLE_EQ(launch.totalMs, filter.totalMs);
  EXPECT_THAT(launch.arguments.at(0).pointers, ElementsAre(8, 16));
  EXPECT_EQ(launch.arguments.at(1).offset, 24U);
  EXPECT_EQ(launch.allocations.at(0).size, 4U << 25);
  EXPECT_EQ(launch.allocations.at(0).contents, launch.allocations.at(1).contents);
  std::map<std::string, std::string> variables;
  for (const Allocation &each : launch.allocations)
    if (!each.symbol.empty()) variables[each.symbol] = readFile(capture.folder / each.contents);
  EXPECT_EQ(variables["weights"], std::string("\0\0\0\x40\0\0\x40\x40", 8));
  EXPECT_EQ(variables["launches"], std::string(4, '\0'));
}

TEST_F(OnGpu, ReplaysOrDeclinesEachKindOfMemory) {
  const Capture &capture = bench->capture("memory");
  EXPECT_THAT(kernelOf(capture, "mapped").launches.at(0).unreplayable, HasSubstr("host memory"));
  for (const char *name : {"table", "sample", "indirect", "aliased", "pooled"}) {
    SCOPED_TRACE(name);
    load("memory", name);
    EXPECT_EQ(replayer->verify(define(Data::Captured), original).text(), "");
  }
}

// By itself, so that it can be left out where managed memory is not allowed.
TEST_F(OnGpu, ReplaysManagedMemory) {
  load("managed", "managed");
  EXPECT_EQ(replayer->verify(define(Data::Captured), original).text(), "");
}

TEST_F(OnGpu, CapturesEachKindOfLaunch) {
  const Capture &capture = bench->capture("launches");
  EXPECT_THAT(errorFrom([&] { kernelOf(capture, "refused"); }), HasSubstr("has no kernel"));
  EXPECT_EQ(kernelOf(capture, "extended").launches.at(0).replayObstacle(), "");
  EXPECT_THAT(kernelOf(capture, "cooperative").launches.at(0).unreplayable, HasSubstr("cooperative"));
  EXPECT_EQ(kernelOf(capture, "graphed").launches.at(0).replayObstacle(), "");
  EXPECT_EQ(kernelOf(capture, "graphed").count, 5U);
  EXPECT_GT(kernelOf(capture, "graphed").totalMs, 0);
  EXPECT_EQ(kernelOf(capture, "threaded").launches.at(0).count, 4U);
  EXPECT_EQ(kernelOf(capture, "threaded").launches.at(0).replayObstacle(), "");
  EXPECT_EQ(kernelOf(capture, "swept").count, 100U);
  EXPECT_EQ(kernelOf(capture, "swept").launches.size(), 4U);
}

TEST_F(OnGpu, CopesWithOddPrograms) {
  EXPECT_EQ(kernelOf(bench->capture("abrupt"), "swept").launches.at(0).replayObstacle(), "");
  EXPECT_THAT(errorFrom([&] { bench->capture("idle"); }), HasSubstr("launched no kernel"));
  const Capture capped = record({.command = {bench->build("program"), "abrupt"},
                                 .folder = bench->folder.path() / "capped",
                                 .toolkit = toolkit,
                                 .maxBytes = 64});
  EXPECT_THAT(capped.kernels.at(0).launches.at(0).unreplayable, HasSubstr("size limit"));
}

TEST_F(OnGpu, PassesARightCandidateOnAllData) {
  load("plain", "filter");
  const Launch right = filterWith("");
  for (const Data data : {Data::Captured, Data::Scrambled, Data::Special}) {
    const Verdict verdict = replayer->verify(defineFilter(data), right);
    EXPECT_TRUE(verdict.passed() && verdict.identical) << verdict.text();
  }
}

TEST_F(OnGpu, FindsWrongCandidates) {
  load("plain", "filter");
  const unsigned captured = defineFilter(Data::Captured);
  const unsigned scrambled = defineFilter(Data::Scrambled);
  EXPECT_THAT(replayer->verify(captured, filterWith("if (i == 77) v.out[i] = 0;")).text(),
              HasSubstr("index 77: 0 for"));
  EXPECT_THAT(replayer->verify(captured, filterWith("if (i == 0) ++count;")).text(), HasSubstr("variable launches"));
  EXPECT_FALSE(replayer->verify(captured, filterWith("if (i == 0) v.out[v.size] = 0;")).passed());

  const Launch positive = filterWith("if (v.in[i] < 0) v.out[i] = 0;");
  EXPECT_TRUE(replayer->verify(captured, positive).passed());
  EXPECT_FALSE(replayer->verify(scrambled, positive).passed());
  const Launch finite = filterWith("if (isnan(v.in[i])) v.out[i] = 0;");
  EXPECT_TRUE(replayer->verify(scrambled, finite).passed());
  EXPECT_THAT(replayer->verify(defineFilter(Data::Special), finite, {.exact = false}).text(), HasSubstr("NaNs"));

  const Launch close = filterWith("v.out[i] *= 1.000001f;");
  EXPECT_FALSE(replayer->verify(scrambled, close).passed());
  EXPECT_NEAR(replayer->verify(scrambled, close, {.exact = false}).largestError, 1e-6, 5e-7);
}

TEST_F(OnGpu, AllowsForFloatAtomicsButNotForOtherDisagreement) {
  load("plain", "sum");
  const std::vector<BufferUse> uses = {
      {original.arguments[0].addressAt(0), Element::F32, true},
      {.address = original.arguments[2].addressAt(0), .element = Element::F32, .floatAtomics = true}};
  const unsigned id = define(Data::Captured, uses);
  EXPECT_EQ(replayer->verify(id, original, {.relative = 1e-3}).text(), "");
  const Launch stray = compiled(R"(extern "C" __global__ void candidate(float *, float *end, float *) { *end = 1; })");
  EXPECT_THAT(replayer->verify(id, stray).differences,
              testing::Contains(testing::Field(&Difference::outOfBounds, true)));

  load("plain", "stamp");
  const CaseResult stamps = replayer->defineCase({original});
  EXPECT_FALSE(stamps.deterministic);
  EXPECT_THAT(replayer->verify(stamps.id, original).failure, HasSubstr("disagrees with itself"));
}

TEST_F(OnGpu, HoldsNoToleranceAgainstRoundingNoise) {
  load("plain", "cancel");
  const unsigned id = define(
      Data::Captured, {{original.arguments[0].addressAt(0), Element::F32, true},
                       {.address = original.arguments[1].addressAt(0), .element = Element::F32, .writeOnly = true}});
  const auto storing = [&](const std::string &value) {
    return compiled(R"(extern "C" __global__ void candidate(float *, float *out) { out[threadIdx.x] = )" + value +
                    "; }");
  };
  const Tolerance loose{.exact = false, .relative = 1e-5};
  EXPECT_EQ(replayer->verify(id, storing("0"), loose).text(), "");
  EXPECT_FALSE(replayer->verify(id, storing("1e-5f"), loose).passed());
  EXPECT_FALSE(replayer->verify(id, storing("0")).passed());
}

TEST_F(OnGpu, TimesLaunches) {
  load("plain", "filter");
  Launch invalid = original;
  invalid.block = {4096, 1, 1};
  const std::vector<Timing> each = replayer->timeEach({invalid, original}, {3, 3});
  EXPECT_THAT(each.at(0).failure, HasSubstr("cannot launch"));
  EXPECT_EQ(each.at(1).samples, 3U);
  EXPECT_GT(each.at(1).medianMs, 0);
  for (const Timing &timing : replayer->timeInterleaved({original, filterWith("")})) EXPECT_GE(timing.samples, 5U);
}

TEST_F(OnGpu, RunsALibrarysEntries) {
  load("plain", "filter");
  Launch entry = original;
  entry.code = {Code::Kind::Library, bench->build("library.so", {"-shared", "-Xcompiler=-fPIC"}),
                "warpsmith_original_0"};
  const LaunchedKernels launched = replayer->launchedKernels(entry);
  EXPECT_THAT(launched.names, ElementsAre("filter")) << launched.failure;
  EXPECT_THAT(replayer->launchedKernels(original).names, ElementsAre("filter"));
  EXPECT_EQ(replayer->verify(defineFilter(Data::Scrambled), entry).text(), "");
  EXPECT_EQ(replayer->time(entry).failure, "");
  entry.block = {4096, 1, 1};
  EXPECT_THAT(replayer->launchedKernels(entry).failure, HasSubstr("cannot launch"));
  EXPECT_EQ(replayer->time(original).failure, "");
}

TEST_F(OnGpu, ReadsCounters) {
  if (const std::string obstacle = replayer->countersObstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  load("plain", "filter");
  const Counters counters = replayer->counters(original);
  ASSERT_EQ(counters.failure, "");
  EXPECT_NEAR(counters.sectorsPerLoad.value(), 4, 0.1);
  EXPECT_NEAR(counters.dramBytes.value(), 8 << 25, 4 << 25);
  EXPECT_GT(counters.smPercent.value(), 0);
  EXPECT_GT(counters.registers, 0U);
}

TEST_F(OnGpu, SurvivesAFaultAndAHang) {
  load("plain", "filter");
  const unsigned id = defineFilter(Data::Scrambled);
  EXPECT_THAT(replayer->verify(id, filterWith("if (i == 0) v.out[1LL << 40] = 0;")).failure, HasSubstr("faulted"));
  EXPECT_EQ(replayer->verify(id, original).text(), "");
  EXPECT_THAT(replayer->time(filterWith("while (i == 0 && *(volatile unsigned *)&count < 9) {}")).failure,
              HasSubstr("did not finish"));
  EXPECT_EQ(replayer->verify(id, original).text(), "");
}

} // namespace
} // namespace warpsmith::runtime
