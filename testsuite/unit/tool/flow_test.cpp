// The measured flow from end to end, with the real compilers and a scripted GPU.
#include "tool/flow/flow.h"

#include "support/text.h"
#include "testsuite/unit/tool/fake_gpu.h"

#include <cstring>
#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

using rewrite::Rewrite;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Its main() calls a function of another file, which the final check has to do without.
constexpr const char *kSource = R"(#include "weight.h"
__global__ void smear(const float *in, float *out, int width, int height, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int d = -radius; d <= radius; ++d) sum += WEIGHT * in[min(max(y + d, 0), height - 1) * width + x];
  out[y * width + x] = sum;
}
float *allocate();
int main(int argc, char **) { smear<<<dim3(128, 64), dim3(16, 16)>>>(allocate(), allocate(), 2048, 1024, argc); }
)";

template <typename T>
runtime::Argument argument(T value) {
  runtime::Argument result{.bytes = std::vector<uint8_t>(sizeof value)};
  std::memcpy(result.bytes.data(), &value, sizeof value);
  if (sizeof value == sizeof(uint64_t)) result.pointers = {0};
  return result;
}

class Flow : public testing::Test {
protected:
  Flow() {
    setenv("NVCC_APPEND_FLAGS", kFlagsForFakeGpu, 1);
    setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
    writeFileAtomically(options.source, kSource);
    writeFileAtomically(folder.path() / "weight.h", "#define WEIGHT 0.3f\n");
    writeFileAtomically(folder.path() / "image", "");
  }
  ~Flow() override { unsetenv("NVCC_APPEND_FLAGS"); }

  KernelReport optimizeFor(const std::vector<int> &radii, uint64_t count = 1, double ms = 0.2) {
    constexpr uint64_t in = uint64_t{1} << 32, out = in * 2;
    const uint64_t bytes = uint64_t{2048} * height * 4;
    std::filesystem::resize_file(folder.path() / "image", bytes);
    runtime::CapturedKernel kernel{.count = radii.size(), .totalMs = 1};
    for (const int radius : radii)
      kernel.launches.push_back(
          {.grid = {128, height / 16, 1},
           .block = {16, 16, 1},
           .arguments = {argument(in), argument(out), argument(2048), argument(height), argument(radius)},
           .allocations = {{in, bytes, "image"}, {out, bytes, "image"}},
           .count = count,
           .totalMs = ms * static_cast<double>(count)});
    if (smallHeight > 0) {
      runtime::CapturedLaunch &small = kernel.launches.emplace_back(runtime::CapturedLaunch(kernel.launches.front()));
      small.grid[1] = smallHeight / 16;
      small.arguments[3] = argument(smallHeight);
      small.totalMs /= 100;
    }
    runtime::Capture capture{.folder = folder.path()};
    for (const std::string &symbol : symbols) capture.kernels.emplace_back(kernel).name = symbol;
    runtime::writeCapture(capture);
    WorkPool pool(1); // So that candidates arrive in order.
    const Report report =
        optimize(options, {console, pool, [&](const auto &) { return makeFakeGpu(script, symbols); }});
    output = readFile(options.output);
    kernels = report.kernels;
    return kernels.at(0);
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << log.str();
  }

  TemporaryFolder folder;
  Options options{.source = folder.path() / "smear.cu",
                  .output = folder.path() / "smear.opt.cu",
                  .capture = folder.path(),
                  .allowed = {Rewrite::Specialize},
                  .budget = std::chrono::hours(1)};
  /// The second is that of a further launch, if there is one.
  uint32_t height = 1024, smallHeight = 0;
  std::set<std::string> symbols{"_Z5smearPKfPfiii"};
  Script script;
  std::ostringstream log;
  Console console{log, 0, true};
  std::string output;
  std::vector<KernelReport> kernels;
};

bool isEmitted(const runtime::Launch &launch) { return launch.code.kind == runtime::Code::Kind::Library; }

TEST_F(Flow, EachRadiusGetsAVariantThatPassesTheFinalCheck) {
  const KernelReport kernel = optimizeFor({1, 2});
  ASSERT_EQ(kernel.variants.size(), 2U);
  EXPECT_THAT(kernel.variants[1].schedule, HasSubstr("radius=2"));
  EXPECT_THAT(kernel.variants[1].kernel, testing::StartsWith("smear_fast<2"));
  EXPECT_THAT(kernel.variants, Each(Field(&VariantReport::smallestLaunch, testing::Gt(0))));
  EXPECT_EQ(kernel.before.classification.bound, model::Bound::Compute);
  EXPECT_LT(kernel.times->afterMs, kernel.times->beforeMs / 1.5);
  EXPECT_THAT(kernel.verifiedOn, Contains("the captured launch, special values"));
  EXPECT_THAT(console.warnings(), IsEmpty());
  EXPECT_THAT(output, HasSubstr("// warpsmith: smear, 0.213 -> "));
  EXPECT_THAT(log.str(), HasSubstr("only radius=0, scrambled data by the original: ok"));
}

TEST_F(Flow, ASmallCapturedLaunchOverrulesTheLadder) {
  options.allowed = {Rewrite::Coarsen};
  constexpr int64_t kNarrowWin = 2048L * 16;
  EXPECT_GT(optimizeFor({1}).variants.at(0).smallestLaunch, kNarrowWin);
  smallHeight = 16;
  EXPECT_EQ(optimizeFor({1}).variants.at(0).smallestLaunch, kNarrowWin);
}

TEST_F(Flow, SumsMayBeRoundedOtherwiseOnlyIfTheOriginalVaries) {
  script.roundsOtherwise = true;
  const KernelReport kernel = optimizeFor({1});
  EXPECT_THAT(kernel.variants, IsEmpty());
  EXPECT_THAT(log.str(), HasSubstr("every run of the original gives the same bits"));
  script.originalVaries = true;
  EXPECT_THAT(optimizeFor({1}).variants, Not(IsEmpty()));
}

TEST_F(Flow, OtherRadiiGetAGeneralVariantLast) {
  options.allowed.insert(Rewrite::BlockSize);
  const KernelReport kernel = optimizeFor({1, 2});
  ASSERT_EQ(kernel.variants.size(), 3U);
  EXPECT_THAT(kernel.variants[2].schedule, Not(HasSubstr("radius")));
  EXPECT_THAT(kernel.verifiedOn, Contains("only radius=0, scrambled data"));
  EXPECT_EQ(optimizeFor({1}).variants.size(), 1U);
}

TEST_F(Flow, ALargeValueIsFixedOnlyIfThatPays) {
  options.allowed.insert(Rewrite::BlockSize);
  EXPECT_THAT(optimizeFor({12}).variants.at(0).schedule, Not(HasSubstr("radius")));

  double cost = 2;
  script.costOf = [&](const runtime::Launch &launch) {
    const std::vector<std::uint8_t> radius{12, 0, 0, 0};
    return std::ranges::count(launch.arguments, radius, &runtime::Argument::bytes) > 0 ? cost : 1.0;
  };
  const auto schedule = [](const auto &matcher) { return Field(&VariantReport::schedule, matcher); };
  EXPECT_THAT(optimizeFor({12}).variants, testing::ElementsAre(schedule(HasSubstr("radius=12"))));
  cost = 1.2;
  EXPECT_THAT(optimizeFor({12}).variants,
              testing::ElementsAre(schedule(HasSubstr("radius=12")), schedule(Not(HasSubstr("radius")))));
}

TEST_F(Flow, InstantiationsStartFromEachOtherAndLargeOnesGetATurnWithNoTimeLeft) {
  std::string source = kSource;
  source.insert(source.find("__global__"), "template <int Scale>\n");
  source.replace(source.find("= sum;"), std::strlen("= sum"), "= sum * Scale");
  source.replace(source.find("smear<<<"), std::strlen("smear"), "smear<2><<<1, 1>>>(0, 0, argc, argc, argc); smear<3>");
  writeFileAtomically(options.source, source);
  symbols = {"_Z5smearILi2EEvPKfPfiii", "_Z5smearILi3EEvPKfPfiii"};
  options.budget = {};
  optimizeFor({1});
  EXPECT_THAT(log.str(), HasSubstr("starting from the variant of smear<2>"));
  EXPECT_THAT(output, AllOf(HasSubstr("// warpsmith: smear<2>, "), HasSubstr("// warpsmith: smear<3>, ")));
}

TEST_F(Flow, AKernelAtItsRooflineIsNotSearched) {
  script.dramPercent = 91;
  script.dramBytesPerSecond = 8.5e10;
  const KernelReport kernel = optimizeFor({1});
  EXPECT_THAT(kernel.leftAlone.value_or(Reason()).text, HasSubstr("it is at its roofline"));
  EXPECT_EQ(kernel.candidatesTried, 0U);

  // DRAM is as busy, but with more bytes than the launch needs.
  script.dramBytesPerSecond = 2e11;
  EXPECT_EQ(optimizeFor({1}).variants.size(), 1U);
}

TEST_F(Flow, ALongLaunchIsSearchedInPartAndVerifiedWhole) {
  height = 8192;
  const KernelReport kernel = optimizeFor({1}, 1, 2000);
  EXPECT_THAT(kernel.verifiedOn, AllOf(Contains("a part of the captured launch, special values"),
                                       Contains("the captured launch, captured data"),
                                       Not(Contains("the captured launch, special values"))));
  EXPECT_NEAR(kernel.times->beforeMs, 1.68, 0.01);
  EXPECT_THAT(log.str(), HasSubstr("original 0.11"));
}

TEST_F(Flow, ALaunchIsTimedWithTheCacheThatItHadInTheProgram) {
  script.warmShare = 0.5;
  EXPECT_NEAR(optimizeFor({1}, 9, 0.11).times->beforeMs, 0.106, 0.001);
  EXPECT_NEAR(optimizeFor({1}, 9, 0.19).times->beforeMs, 0.213, 0.001);
  EXPECT_NEAR(optimizeFor({1}, 1, 0.11).times->beforeMs, 0.213, 0.001);
}

TEST_F(Flow, ALaunchThatIsIndifferentToTheCacheIsWarmIfItFits) {
  script.l2Bytes = 20 << 20;
  optimizeFor({1}, 9, 0.19);
  EXPECT_THAT(log.str(), Not(HasSubstr("timed with a warm cache")));
  script.l2Bytes *= 2;
  optimizeFor({1}, 9, 0.19);
  EXPECT_THAT(log.str(), HasSubstr("timed with a warm cache"));
}

TEST_F(Flow, AModulePassesTheFinalCheckWithoutItsHostAndItsInitializers) {
  std::string module = kSource;
  module.replace(module.find("int main"), std::strlen("int main"),
                 "extern int registry;\nstatic int registered = ++registry;\n"
                 "__attribute__((visibility(\"default\"))) void entry");
  writeFileAtomically(options.source, module + "__attribute__((constructor)) void start() { __builtin_trap(); }\n");
  EXPECT_EQ(optimizeFor({1}).variants.size(), 1U);
  EXPECT_THAT(console.warnings(), IsEmpty());
}

TEST_F(Flow, NothingIsWrittenIfTheFinalCheckCannotBeMade) {
  writeFileAtomically(
      options.source,
      std::string(kSource) +
          "extern int elsewhere;\n"
          "extern \"C\" __attribute__((visibility(\"default\"))) int warpsmith_kept() { return elsewhere; }\n");
  EXPECT_THROW(optimizeFor({1}), CheckNotMade);
  EXPECT_FALSE(std::filesystem::exists(options.output));
}

TEST_F(Flow, AnOriginalThatVariesOnOneLaunchCostsNoVariant) {
  script.differsByOriginal = [](const auto &on) { return on.reference.arguments.at(4).bytes == argument(0).bytes; };
  EXPECT_THAT(optimizeFor({1}).variants, Not(IsEmpty()));
  EXPECT_THAT(log.str(), HasSubstr("only radius=0, scrambled data by the original: on "));
}

TEST_F(Flow, ALauncherThatNeverReachesTheOriginalRightlyIsDropped) {
  script.differsByOriginal = [](const auto &) { return true; };
  EXPECT_THAT(optimizeFor({1}).variants, IsEmpty());
  EXPECT_EQ(output, kSource);
}

TEST_F(Flow, AKernelStaysIfEveryCandidateIsWrong) {
  script.isWrong = [](const runtime::Launch &, const runtime::Case &) { return true; };
  EXPECT_THAT(optimizeFor({1}).leftAlone->text, HasSubstr("every candidate failed"));
  EXPECT_EQ(output, kSource);
}

class Numerical : public Flow {
protected:
  Numerical() {
    writeFileAtomically(folder.path() / "weight.h", "#define WEIGHT expf(in[x]) * powf(in[y], 2)\n");
    options.allowed.insert(Rewrite::Intrinsics);
  }
};

TEST_F(Numerical, FastKeepsTheApproximationsThatMeetTheTolerance) {
  options.numerics = Numerics::Fast;
  // The first code has both approximations, and is wrong.
  std::vector<std::filesystem::path> codes;
  script.isWrong = [&](const runtime::Launch &launch, const runtime::Case &) {
    if (std::ranges::count(codes, launch.code.file) == 0) codes.push_back(launch.code.file);
    return launch.code.file == codes[0];
  };
  const KernelReport kernel = optimizeFor({1});
  EXPECT_THAT(kernel.approximations, testing::ElementsAre("expf at line 7"));
  ASSERT_EQ(kernel.keptExact.size(), 1U);
  EXPECT_THAT(kernel.keptExact[0].text, testing::StartsWith("powf(x, 2) at line 7: "));
  EXPECT_THAT(output, AllOf(HasSubstr("__expf("), HasSubstr(", 2.0f)")));
}

TEST_F(Numerical, ExactSaysWhatFastWouldGain) {
  script.costOf = [seen = std::vector<std::filesystem::path>(), this](const runtime::Launch &launch) mutable {
    const bool isHinting = log.str().find("phase search on") != std::string::npos;
    if (!isHinting) seen.push_back(launch.code.file);
    return std::ranges::count(seen, launch.code.file) > 0 ? 1 : 0.25;
  };
  const KernelReport kernel = optimizeFor({1});
  EXPECT_THAT(kernel.hints, Contains(AllOf(Field(&Hint::change, "powf(x, 2) at line 7"), Field(&Hint::numerics, "fast"),
                                           Field(&Hint::speedup, testing::Gt(2)))));
  EXPECT_THAT(output, Not(HasSubstr("__expf(")));
}

class Unpinnable : public Flow {
protected:
  Unpinnable() {
    writeFileAtomically(folder.path() / "weight.h",
                        "__device__ inline float decay() {\n  float sum = 0;\n"
                        "  for (int k = 0; k < 5; ++k) sum += powf(0.6f, k);\n  return sum;\n}\n"
                        "#define WEIGHT decay()\n");
    options.allowed.insert(Rewrite::BlockSize);
  }
};

TEST_F(Unpinnable, TheUsersKernelRunsInTheBlocksThatAreFastest) {
  script.originalCost = [](uint64_t threadsInBlock) { return threadsInBlock == 64 ? 0.5 : 1; };
  const KernelReport kernel = optimizeFor({1});
  ASSERT_EQ(kernel.variants.size(), 1U);
  EXPECT_THAT(kernel.verifiedOn, Contains(HasSubstr("width=2047")));
  EXPECT_THAT(kernel.advice, HasSubstr("--numerics reorder"));
  EXPECT_THAT(output, AllOf(HasSubstr("for the kernel as it is"), Not(HasSubstr("smear_fast"))));
}

TEST_F(Unpinnable, IsLeftAloneForItsBitsIfNoBlockGains) {
  const KernelReport kernel = optimizeFor({1});
  EXPECT_GT(kernel.candidatesTried, 0U);
  EXPECT_THAT(kernel.leftAlone.value().text, HasSubstr("float bits cannot be kept"));
  EXPECT_EQ(output, kSource);
}

TEST_F(Flow, AForcedRewriteServesOddSizesTooEvenIfItLosesAndThereIsNoTime) {
  options.budget = {};
  options.allowed.insert({Rewrite::Coarsen, Rewrite::Vectorize});
  options.forced = {Rewrite::Coarsen, Rewrite::Vectorize};
  script.candidateCost = script.emittedCost = 100;
  const KernelReport kernel = optimizeFor({1});
  ASSERT_EQ(kernel.variants.size(), 2U);
  EXPECT_TRUE(kernel.variants[1].anyAlignment);
  EXPECT_EQ(kernel.variants[0].smallestLaunch, 0);
  EXPECT_THAT(kernel.verifiedOn, Contains(HasSubstr("width=2047")));
}

TEST_F(Flow, CandidatesThatAreWrongOnlyOnSpecialValuesAreDroppedAndReported) {
  script.isWrong = [](const auto &, const runtime::Case &on) { return on.data == runtime::Data::Special; };
  const KernelReport kernel = optimizeFor({1});
  EXPECT_EQ(output, kSource);
  EXPECT_THAT(kernel.failures, Not(IsEmpty()));
  EXPECT_THAT(console.warnings(), Contains(Field(&Reason::text, HasSubstr("special values: a scripted difference"))));
}

class RacyFlow : public Flow {
protected:
  RacyFlow() {
    options.allowed = {rewrite::Rewrite::Coarsen};
    script.isWrong = [this](const runtime::Launch &launch, const runtime::Case &on) {
      const bool isOdd =
          on.data == runtime::Data::Scrambled && on.reference.arguments.at(2).bytes == argument(2047).bytes;
      if (isEmitted(launch)) return isOdd;
      if (launch.grid != on.reference.grid || launch.arguments != on.reference.arguments) return isOdd && showsInSearch;
      if (std::ranges::count(plain, launch.code.file) == 0) plain.push_back(launch.code.file);
      if (allFail) return isOdd;
      return failing < plain.size() && launch.code.file == plain[failing] && (isOdd || failsEverywhere);
    };
  }

  /// Only plain builds have the original's grid and arguments: as it is, with its blocks backwards, and with its warps
  /// in either order. The one with the number `failing` gives another result at the odd size.
  std::vector<std::filesystem::path> plain;
  size_t failing = 1;
  bool showsInSearch = true, failsEverywhere = false, allFail = false;
};

TEST_F(RacyFlow, ADerivedLaunchThatDependsOnTheOrderOfThreadsJudgesNothing) {
  for (const auto &[order, isEarly] : {std::pair{1, true}, {2, true}, {3, false}}) {
    plain.clear();
    failing = order;
    showsInSearch = isEarly;
    const KernelReport kernel = optimizeFor({1});
    EXPECT_NE(output, kSource) << order;
    EXPECT_THAT(kernel.failures, IsEmpty());
    EXPECT_THAT(kernel.verifiedOn, Not(Contains(HasSubstr("width=2047"))));
  }
}

TEST_F(RacyFlow, WhereEveryOrderFailsTheyMustFailDifferently) {
  allFail = true;
  EXPECT_THAT(optimizeFor({1}).failures, Not(IsEmpty()));
  plain.clear();
  script.wrongElements = [this](const runtime::Launch &launch) {
    return plain.size() > 1 && launch.code.file == plain[1] ? 9000 : 7;
  };
  EXPECT_THAT(optimizeFor({1}).failures, IsEmpty());
}

TEST_F(RacyFlow, NoOtherFailureIsExcused) {
  for (const auto &[order, isEverywhere] : {std::pair{0, false}, {4, false}, {2, true}}) {
    plain.clear();
    failing = order;
    failsEverywhere = isEverywhere;
    EXPECT_THAT(optimizeFor({1}).failures, Not(IsEmpty())) << order;
  }
}

TEST_F(Flow, ADerivedLaunchThatRacedOnceIsLeftOutOfTheFinalCheck) {
  const auto isOdd = [](const runtime::Case &on) {
    return on.data == runtime::Data::Scrambled && on.reference.arguments.at(2).bytes == argument(2047).bytes;
  };
  int references = 0;
  script.races = [&](const runtime::Case &on) { return isOdd(on) && references++ == 0; };
  options.allowed = {rewrite::Rewrite::Coarsen};
  const KernelReport kernel = optimizeFor({1});
  EXPECT_NE(output, kSource);
  EXPECT_EQ(references, 1);
  EXPECT_THAT(kernel.verifiedOn, Not(Contains(HasSubstr("width=2047"))));
}

TEST_F(Flow, OfManyKernelsOnlyThoseThatRanHaveTheirMachineCodeRead) {
  std::string source = kSource;
  for (int number = 0; number < 25; ++number)
    source += concat("__global__ void idle", number, "(float *p) { p[threadIdx.x] = p[32] * p[33] + p[34]; }\n");
  writeFileAtomically(options.source, source);
  EXPECT_EQ(optimizeFor({1}).variants.size(), 1U);
  EXPECT_THAT(kernels.back().leftAlone.value_or(Reason()).text, HasSubstr("the captured run did not launch it"));
}

TEST_F(Flow, SlowerCandidatesLose) {
  script.candidateCost = 1000;
  const KernelReport kernel = optimizeFor({1});
  EXPECT_EQ(output, kSource);
  EXPECT_THAT(kernel.leftAlone->text, HasSubstr("no candidate beat it"));
  EXPECT_THAT(kernel.rewrites, Contains(Field(&RewriteReport::fate, Fate::Lost)));
  for (const RewriteReport &rewrite : kernel.rewrites) EXPECT_NE(rewrite.detail.text, kernel.leftAlone->text);
}

TEST_F(Flow, AnOriginalThatDisagreesWithItselfIsLeftAlone) {
  script.races = [](const auto &) { return true; };
  const KernelReport kernel = optimizeFor({1});
  EXPECT_EQ(output, kSource);
  EXPECT_THAT(kernel.leftAlone->text, HasSubstr("its threads race"));
}

TEST_F(Flow, ARaceOnALaunchThatNeedsNoSearchCountsToo) {
  options.allowed = {rewrite::Rewrite::Coarsen};
  script.races = [](const runtime::Case &one) { return one.reference.arguments.at(4).bytes == argument(2).bytes; };
  const KernelReport kernel = optimizeFor({1, 2});
  EXPECT_EQ(output, kSource);
  EXPECT_THAT(kernel.leftAlone.value_or(Reason()).text, HasSubstr("its threads race"));
}

TEST_F(Flow, AVariantThatIsWrongAsEmittedIsDroppedAndTheOtherStays) {
  script.isWrong = [](const runtime::Launch &launch, const auto &) {
    return isEmitted(launch) && launch.arguments.at(4).bytes == argument(2).bytes;
  };
  const KernelReport kernel = optimizeFor({1, 2});
  EXPECT_EQ(kernel.variants.size(), 1U);
  EXPECT_THAT(console.warnings(),
              Contains(Field(&Reason::text, HasSubstr("so the final check drops a variant of 'smear'"))));
}

TEST_F(Flow, AVariantThatIsSlowerAsEmittedIsDropped) {
  script.emittedCost = 1000;
  const KernelReport kernel = optimizeFor({1});
  EXPECT_EQ(output, kSource);
  EXPECT_THAT(kernel.leftAlone->text, HasSubstr("failed the final check: it is no faster"));
  EXPECT_EQ(kernel.times->afterMs, kernel.times->beforeMs);
}

TEST_F(Flow, RunLinksFurtherSourcesAndPassesItsArguments) {
  unsetenv("NVCC_APPEND_FLAGS");
  writeFileAtomically(options.source, "__global__ void idle() {}\n");
  writeFileAtomically(folder.path() / "main.cpp", R"(extern "C" int puts(const char *);
                                                     int main(int, char **argv) { puts(argv[2]); })");
  options.capture.clear();
  options.runArguments = {"first", "second $one"};
  options.nvccFlags = {folder.path() / "main.cpp", "-lm"};
  EXPECT_THAT([&] { optimizeFor({}); },
              testing::ThrowsMessage<Error>(testing::AllOf(HasSubstr("launched no kernel"), HasSubstr("second $one"))));
  EXPECT_FALSE(std::filesystem::exists(options.output));
}

} // namespace
} // namespace warpsmith::tool
