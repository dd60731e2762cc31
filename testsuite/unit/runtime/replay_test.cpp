// The parts of replay that need no GPU.
#include "runtime/capture/program_turns.h"
#include "runtime/memory/judge.h"
#include "runtime/replay/protocol.h"
#include "runtime/replay/worker_process.h"
#include "runtime/toolkit/gpu_turn.h"
#include "testsuite/unit/runtime/common.h"

#include <bit>
#include <future>
#include <set>
#include <thread>

namespace warpsmith::runtime {
namespace {

constexpr std::uint64_t base = 0x7f0000000100;

TEST(Layout, KeepsAlignmentAndAdjacencyAndGuardsTheRest) {
  const Layout layout({{base + 9000, 10}, {base, 512}, {base + 512, 100}});
  EXPECT_EQ(layout.offsetOf(base + 512), layout.offsetOf(base) + 512);
  EXPECT_EQ(layout.offsetOf(base + 612), layout.offsetOf(base) + 612);
  for (const std::uint64_t address : {base, base + 9003})
    EXPECT_EQ(layout.offsetOf(address) % Layout::alignment, address % Layout::alignment);
  std::string kinds;
  std::uint64_t end = 0;
  for (const Region &region : layout.regions()) {
    kinds += region.isGuard ? '|' : 'a';
    EXPECT_EQ(region.offset, std::exchange(end, region.offset + region.size));
  }
  EXPECT_EQ(kinds, "|aa||a|");
  EXPECT_THAT(errorFrom([&] { layout.offsetOf(base + 613); }), HasSubstr("in no captured allocation"));
  EXPECT_THAT(errorFrom([] { Layout({{base, 512}, {base + 8, 8}}); }), HasSubstr("overlap"));
}

TEST(Layout, MergesTheUsesOfOneAllocation) {
  const Layout layout({{base, 512}});
  const BufferUse output{base, Element::F32, true, true};
  EXPECT_TRUE(layout.usesByRegion({output})[1].writeOnly);
  const BufferUse both = layout.usesByRegion({output, {base + 256, Element::F32, true}})[1];
  EXPECT_TRUE(both.scramble);
  EXPECT_FALSE(both.writeOnly);
  const BufferUse mixed = layout.usesByRegion({output, {base + 256, Element::I32, true}})[1];
  EXPECT_EQ(mixed.element, Element::Opaque);
  EXPECT_FALSE(mixed.scramble);
}

TEST(Layout, KeepsTheBuffersOfAPoolApartAndInPlace) {
  const Layout layout({{.address = base, .size = 512, .pointers = {400}, .cuts = {base + 256, base + 384}}});
  EXPECT_EQ(layout.offsetOf(base + 300), layout.offsetOf(base) + 300);
  const std::vector<BufferUse> uses = layout.usesByRegion(
      {{base, Element::F32, true, true}, {base + 256, Element::I16, true}, {base + 384, Element::U64, true}});
  EXPECT_TRUE(uses[1].writeOnly && uses[1].element == Element::F32);
  EXPECT_TRUE(uses[2].scramble && uses[2].element == Element::I16);
  EXPECT_FALSE(uses[3].scramble);
}

std::set<std::pair<int, bool>> classesOf(Element element, bool special) {
  std::set<std::pair<int, bool>> classes;
  for (std::uint64_t index = 0; index < 100000; ++index) {
    const double value = valueOf(element, scrambled(element, special, 1, index));
    const int kind = element == Element::F32 ? std::fpclassify(static_cast<float>(value)) : std::fpclassify(value);
    classes.emplace(kind, kind != FP_NAN && std::signbit(value));
  }
  return classes;
}

TEST(Values, ScrambledFloatsHaveBothSignsAndSpecialOnesEveryClass) {
  for (const Element element : {Element::F32, Element::F64}) {
    EXPECT_THAT(classesOf(element, false), ElementsAre(std::pair(FP_NORMAL, false), std::pair(FP_NORMAL, true)));
    EXPECT_EQ(classesOf(element, true).size(), 9U);
  }
}

TEST(Values, DistanceKnowsSignsAndSpecialValues) {
  EXPECT_EQ(distance(Element::I8, 0xff, 0), 1);
  EXPECT_EQ(distance(Element::U8, 0xff, 0), 255);
  EXPECT_EQ(distance(Element::I64, 1ULL << 62, (1ULL << 62) + 2), 2);
  EXPECT_EQ(distance(Element::F32, 0x80000000, 0), 0);
  EXPECT_EQ(distance(Element::F32, 0x7fffffff, 0x7fc00000), 0);
  EXPECT_EQ(distance(Element::F32, 0x7fffffff, 0), HUGE_VAL);
  EXPECT_EQ(distance(Element::F32, 0x7f800000, 0xff800000), HUGE_VAL);
}

Mismatch offBy(double distance) { return {1, 8, std::bit_cast<unsigned long long>(distance)}; }

TEST(Judge, FollowsTheNumerics) {
  const Tolerance exact;
  const Tolerance loose{.exact = false};
  const Baseline floats{{.element = Element::F32}, 100};
  EXPECT_FALSE(isTolerated(offBy(0), floats, exact));
  EXPECT_TRUE(isTolerated(offBy(9e-4), floats, loose));
  EXPECT_FALSE(isTolerated(offBy(2e-3), floats, loose));
  EXPECT_FALSE(isTolerated(offBy(HUGE_VAL), floats, loose));

  const Baseline sums{{.element = Element::F32, .floatAtomics = true}, 100, 0.5};
  EXPECT_TRUE(isTolerated(offBy(0.5), sums, exact));
  EXPECT_FALSE(isTolerated(offBy(5), sums, exact));

  EXPECT_TRUE(isTolerated(offBy(HUGE_VAL), {{.element = Element::F32, .unobserved = true}}, exact));

  const Baseline pixels{{.element = Element::U8, .fromFloats = true}};
  EXPECT_TRUE(isTolerated(offBy(1), pixels, loose));
  EXPECT_FALSE(isTolerated(offBy(2), pixels, loose));
  EXPECT_FALSE(isTolerated(offBy(1), pixels, exact));
  EXPECT_FALSE(isTolerated(offBy(1), {{.element = Element::U8}}, loose));
}

TEST(Judge, AllowsForResultsThatAreAllRoundingNoise) {
  Baseline residue{.use = {.element = Element::F32}, .magnitude = 2e-7, .elementsWritten = 4};
  EXPECT_TRUE(isRoundingNoise(residue, offBy(1e-7), 1));
  EXPECT_FALSE(isRoundingNoise(residue, offBy(1e-13), 1)) << "small, but steady";
  EXPECT_FALSE(isRoundingNoise(residue, offBy(1e-7), 1e-6)) << "as large as its input";
  EXPECT_FALSE(isRoundingNoise(residue, offBy(HUGE_VAL), 1));
  residue.elementsWritten = 1000;
  EXPECT_FALSE(isRoundingNoise(residue, offBy(1e-7), 1)) << "a threshold that one element crosses";

  residue.roundingNoise = 1e-7;
  EXPECT_TRUE(isTolerated(offBy(2e-7), residue, {.exact = false}));
  EXPECT_FALSE(isTolerated(offBy(1e-5), residue, {.exact = false}));
  residue.use.floatAtomics = true;
  EXPECT_FALSE(isTolerated(offBy(2e-7), residue, {}));
}

TEST(Judge, SaysWhereAndHowMuch) {
  const Layout layout({{base, 512}});
  EXPECT_EQ(
      describeMismatch(layout, layout.regions()[1], offBy(1), {{.element = Element::F32}, 4}, 0x3f800000, 0).text,
      "1 of 128 elements differ in a buffer of 512 bytes, first at index 2: 0 for 1; largest relative error 0.25");
  EXPECT_EQ(describeMismatch(layout, layout.regions()[2], offBy(1), {}, 0, 0).firstOffset, 520);
}

TEST(Protocol, CarriesRequestsAndReplies) {
  const Launch launch{
      {Code::Kind::Library, "a\nb.so", "entry", {{"w", "weights"}}}, {1, 2, 3}, {}, 4, {{0, {255}, {0}}}};
  const std::string line = encode(VerifyRequest{{3, {launch, Data::Special, {{base}}}}, launch});
  EXPECT_EQ(line.find('\n'), std::string::npos);
  EXPECT_EQ(encode(decodeRequest(line)), line);

  const auto counters = std::get<Counters>(decodeReply(encode(Reply{.value = Counters{.smPercent = 50}})).value);
  EXPECT_EQ(counters.smPercent, 50);
  EXPECT_EQ(counters.dramPercent, std::nullopt);
  EXPECT_THAT(errorFrom([] { decodeReply("{"); }), HasSubstr("garbled"));
}

TEST(WorkerProcess, AnswersAndThenSaysHowItEnded) {
  WorkerProcess worker(
      {{"/bin/sh", "-c", R"(read line <&3; echo "$line$MORE" >&3; echo oops >&2; exit 4)"}, {{"MORE", "!"}}});
  worker.send("hello");
  EXPECT_EQ(worker.receive(), "hello!");
  EXPECT_EQ(errorFrom([&] { worker.receive(); }), "the GPU worker exited with status 4: oops");
}

TEST(BudgetClock, StandsStillWhileAnotherHasTheGpu) {
  constexpr std::chrono::milliseconds kHeld(50);
  std::optional<GpuTurn> other(std::in_place);
  const auto start = std::chrono::steady_clock::now();
  const BudgetClock::time_point budgetStart = BudgetClock::now();
  const std::jthread holder([&] {
    std::this_thread::sleep_for(10 * kHeld);
    other.reset();
  });
  const GpuTurn turn;
  const BudgetClock::duration spent = BudgetClock::now() - budgetStart;
  EXPECT_LT(spent + kHeld, std::chrono::steady_clock::now() - start);
}

TEST(ProgramTurns, LastWhileWorkIsQueuedAndNoLonger) {
  const TemporaryFolder folder;
  ProgramTurns program(folder.path() / "turns");
  program.callBegins();
  program.callEnds(true);
  std::future<void> other = std::async(std::launch::async, [] { const GpuTurn turn; });
  EXPECT_EQ(other.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  program.callBegins();
  EXPECT_EQ(other.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  program.callEnds(false);
  EXPECT_EQ(other.wait_for(std::chrono::minutes(1)), std::future_status::ready);
  int64_t waited = 0, used = 0;
  std::ifstream(folder.path() / "turns") >> waited >> used;
  EXPECT_GT(waited, 0);
  EXPECT_GE(std::chrono::nanoseconds(used), std::chrono::milliseconds(300));
}

TEST(WorkerProcess, IsKilledWhenSilent) {
  WorkerProcess worker({{"/bin/sh", "-c", "read line <&3"}, {}, std::chrono::milliseconds(1)});
  EXPECT_THAT(errorFrom([&] { worker.receive(); }), HasSubstr("did not finish"));
}

} // namespace
} // namespace warpsmith::runtime
