// The measured flow for a chain, with the real compilers and a scripted GPU.
#include "testsuite/unit/tool/fake_gpu.h"
#include "tool/flow/flow.h"

#include <cstring>
#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

constexpr const char *kTwoSteps = R"(
__global__ void step(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * 3 + 1;
}
__global__ void peak(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = fmaxf(in[i], in[max(i - 1, 0)]);
}
void run(const float *in, float *out, int n) {
  float *first, *second;
  cudaMalloc(&first, n * 4);
  cudaMalloc(&second, n * 4);
  step<<<(n + 255) / 256, 256>>>(in, first, n);
  step<<<(n + 255) / 256, 256>>>(first, second, n);
  cudaDeviceSynchronize();
  peak<<<(n + 255) / 256, 256>>>(second, out, n);
}
)";

class ChainFlow : public testing::Test {
protected:
  static constexpr int kElements = 1 << 21;
  static constexpr uint64_t kBytes = uint64_t{4} * kElements;

  ChainFlow() {
    setenv("NVCC_APPEND_FLAGS", kFlagsForFakeGpu, 1);
    setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
    writeFileAtomically(options.source, kTwoSteps);
    writeFileAtomically(folder.path() / "data", "");
    std::filesystem::resize_file(folder.path() / "data", kBytes);
  }
  ~ChainFlow() override { unsetenv("NVCC_APPEND_FLAGS"); }

  /// As a real capture has it, the two launches of `step` are one.
  static runtime::CapturedKernel captured(const std::string &symbol, uint64_t in, uint64_t out, uint64_t count) {
    runtime::CapturedLaunch launch{.grid = {kElements / 256, 1, 1}, .block = {256, 1, 1}, .count = count, .totalMs = 1};
    for (const uint64_t value : {in << 32, out << 32, uint64_t{kElements}}) {
      const bool isPointer = launch.arguments.size() < 2;
      runtime::Argument &argument =
          launch.arguments.emplace_back(runtime::Argument{.bytes = std::vector<uint8_t>(isPointer ? 8 : 4)});
      std::memcpy(argument.bytes.data(), &value, argument.bytes.size());
      if (isPointer) argument.pointers = {0};
      if (isPointer) launch.allocations.push_back({value, kBytes, "data"});
    }
    return {.name = symbol, .count = count, .totalMs = 1, .launches = {launch}};
  }

  Report run() {
    const std::string step = "_Z4stepPKfPfi", peak = "_Z4peakPKfPfi";
    runtime::writeCapture(
        {.folder = folder.path(), .kernels = {captured(step, 1, 2, launchesOfStep), captured(peak, 3, 4, 1)}});
    WorkPool pool(2);
    return optimize(options, {console, pool, [&](const auto &) { return makeFakeGpu(script, {step, peak}); }});
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << log.str();
  }

  TemporaryFolder folder;
  Options options{.source = folder.path() / "steps.cu",
                  .output = folder.path() / "steps.opt.cu",
                  .capture = folder.path(),
                  .allowed = {rewrite::Rewrite::FuseKernels},
                  .budget = std::chrono::hours(1)};
  uint64_t launchesOfStep = 1;
  Script script;
  std::ostringstream log;
  Console console{log, 0, true};
};

TEST_F(ChainFlow, IsVerifiedAndTimedAgainstTheOriginalLaunches) {
  std::map<uint64_t, bool> unobserved;
  script.isWrong = [&](const runtime::Launch &launch, const runtime::Case &definition) {
    if (launch.code.name != "warpsmith_chain_0") return false;
    EXPECT_EQ(definition.reference.code.name, "warpsmith_original_0");
    for (const runtime::BufferUse &use : definition.buffers) unobserved[use.address] = use.unobserved;
    return false;
  };
  options.allowed.insert(rewrite::Rewrite::BlockSize);
  const Report report = run();
  ASSERT_EQ(report.chains.size(), 1U);
  const ChainReport &chain = report.chains[0];
  EXPECT_THAT(chain.kernels, testing::ElementsAre("step_step_peak"));
  EXPECT_LT(chain.times->afterMs, *chain.apartMs);
  EXPECT_LT(*chain.apartMs, chain.times->beforeMs);
  // The input and the output are compared, and the two buffers between them are not.
  EXPECT_EQ(unobserved.size(), 4U);
  EXPECT_EQ(std::ranges::count_if(unobserved, [](const auto &entry) { return entry.second; }), 2);
  EXPECT_FALSE(unobserved.at(uint64_t{4} << 32));
  EXPECT_THAT(report.kernels.back().verifiedOn,
              testing::IsSupersetOf({"the captured launches, special values", "n=20011, scrambled data"}));
  EXPECT_THAT(console.warnings(), testing::IsEmpty());
}

class RivalChains : public ChainFlow {
protected:
  /// Here `peak` is a window that is worth recomputing only if the GPU says so.
  RivalChains() {
    std::string text = kTwoSteps;
    const std::string_view body = "out[i] = fmaxf(in[i], in[max(i - 1, 0)]);";
    text.replace(text.find(body), body.size(),
                 "{ float m = 0; for (int k = 0; k < 50; ++k) m += in[min(i + k, n - 1)]; out[i] = m; }");
    writeFileAtomically(options.source, text);
  }
};

TEST_F(RivalChains, TheEagerOneStaysIfItIsFaster) {
  EXPECT_THAT(run().chains,
              testing::ElementsAre(testing::Field(&ChainReport::kernels, testing::ElementsAre("step_step_peak"))));
}

TEST_F(RivalChains, TheCautiousOneStaysIfRecomputingIsSlow) {
  script.costOf = [&](const runtime::Launch &) {
    const std::string text = log.str();
    return text.substr(text.rfind("classifying ")).starts_with("classifying step_step_peak") ? 20 : 1;
  };
  EXPECT_THAT(run().chains,
              testing::ElementsAre(testing::Field(&ChainReport::kernels, testing::ElementsAre("step_step"))));
}

TEST_F(ChainFlow, IsDroppedIfWrong) {
  script.isWrong = [](const runtime::Launch &launch, const runtime::Case &definition) {
    return launch.code.name == "warpsmith_chain_0" && definition.data == runtime::Data::Special;
  };
  EXPECT_THAT(run().chains, testing::IsEmpty());
  EXPECT_EQ(readFile(options.output), kTwoSteps);
  EXPECT_THAT(log.str(), testing::HasSubstr("so the final check keeps apart the launches of step, step"));
}

TEST_F(ChainFlow, IsSplitIfOnlyTheWholeIsWrong) {
  script.isWrong = [](const runtime::Launch &launch, const runtime::Case &definition) {
    return launch.code.name == "warpsmith_chain_0" &&
           std::ranges::count(definition.buffers, uint64_t{4} << 32, &runtime::BufferUse::address) > 0;
  };
  EXPECT_THAT(run().chains,
              testing::ElementsAre(testing::Field(&ChainReport::kernels, testing::ElementsAre("step_step"))));
  EXPECT_THAT(log.str(), testing::HasSubstr("so the final check splits the launches of step, step, peak"));
}

TEST_F(ChainFlow, IsDroppedIfNoFaster) {
  script.emittedCost = 4;
  const Report report = run();
  EXPECT_THAT(report.chains, testing::IsEmpty());
  EXPECT_EQ(readFile(options.output), kTwoSteps);
  const auto &rewrites = report.kernels.at(0).rewrites;
  EXPECT_EQ(std::ranges::find(rewrites, "fuse-kernels", &RewriteReport::name)->fate, Fate::Lost);
}

constexpr const char *kLoop = R"(
__global__ void step(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % 2048, y = i / 2048;
  if (i < 2048 * 1024) out[y * 2048 + x] = in[y * 2048 + max(x - 1, 0)] + in[max(y - 1, 0) * 2048 + x];
}
void run(float *a, float *b, int n) {
  for (int t = 0; t < 4; ++t) step<<<n / 256, 256>>>(t % 2 ? b : a, t % 2 ? a : b, n);
}
)";

TEST_F(ChainFlow, JoinsALoopsStepsIfItMakesEnough) {
  writeFileAtomically(options.source, kLoop);
  script.isWrong = [](const runtime::Launch &, const runtime::Case &definition) {
    // Poison in the target would hide what the later steps read there.
    EXPECT_THAT(definition.buffers, testing::Each(testing::Field(&runtime::BufferUse::writeOnly, false)));
    return false;
  };
  launchesOfStep = 3;
  EXPECT_THAT(run().chains, testing::IsEmpty());
  EXPECT_THAT(log.str(), testing::HasSubstr("too few steps"));
  launchesOfStep = 4;
  const Report report = run();
  ASSERT_EQ(report.chains.size(), 1U);
  EXPECT_EQ(report.chains[0].steps, 3);
  EXPECT_LT(report.chains[0].times->afterMs, *report.chains[0].apartMs);
  EXPECT_THAT(report.kernels.back().verifiedOn, testing::Contains("the captured launches, special values"));
  EXPECT_THAT(console.warnings(), testing::IsEmpty());
}

} // namespace
} // namespace warpsmith::tool
