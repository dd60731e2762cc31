// Other blocks for the user's own kernel, and blocks of part of a warp.
#include "rewriters/pipeline/space.h"
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

Schedule regrouping(std::array<int, 3> block) { return {.rewrites = {BlockSize}, .keepsKernel = true, .block = block}; }

TEST(Regroup, RunsTheSameThreadsInEverySpelling) {
  for (const std::string &name : kernelsStartingWith("regrouped_")) {
    for (const int threads : {8, 32, 128}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, line(1000), regrouping({threads, 1, 1}));
      EXPECT_EQ(kernel.outcome(BlockSize), std::to_string(threads) + " for the kernel as it is");
      EXPECT_EQ(kernel.compareOn(line(701)), kSame);
      EXPECT_EQ(kernel.compareOn(line(300).on({2, 1, 1}, {64, 1, 1})), kSame);
    }
  }
}

TEST(Regroup, ChangesOnlyTheDimensionsThatCannotTell) {
  const Rewritten both("regrouped2d", image(), regrouping({8, 16, 1}));
  EXPECT_EQ(both.outcome(BlockSize), "8x16 for the kernel as it is");
  EXPECT_EQ(both.compareOn(image(70, 29)), kSame);

  const Launch rows = image(100, 7).on({2, 7, 1}, {64, 1, 1});
  const Rewritten one("block_for_each_row", rows, regrouping({32, 1, 1}));
  EXPECT_EQ(one.compareOn(rows), kSame);
  EXPECT_FALSE(one.accepts(rows.on({2, 7, 1}, {64, 2, 1})));
  EXPECT_THAT(Rewritten("block_for_each_row", rows, regrouping({32, 7, 1})).outcome(BlockSize),
              HasSubstr("for more than"));
}

TEST(Regroup, TheLauncherTurnsAwayWhatTheNewBlocksCannotHold) {
  const Rewritten kernel("regrouped2d", image(), regrouping({128, 2, 1}));
  EXPECT_TRUE(kernel.accepts(image(2048, 64)));
  EXPECT_FALSE(kernel.accepts(image(96, 64)));
  EXPECT_FALSE(kernel.accepts(image(128, 200000)));
  // A kernel that is launched with small blocks may have too many registers for larger ones.
  EXPECT_FALSE(kernel.accepts(image().on({64, 64, 1}, {16, 8, 1})));
}

TEST(Regroup, SaysWhyNot) {
  const auto outcomeOf = [](const std::string &name, int threads, const Launch &launch = line()) {
    return Rewritten(name, launch, regrouping({threads, 1, 1})).outcome(BlockSize);
  };
  for (const std::string &name : kernelsStartingWith("grouped_by_"))
    EXPECT_THAT(outcomeOf(name, 32), HasSubstr("for more than a thread's position")) << name;
  EXPECT_THAT(outcomeOf("assuming_a_block", 32), HasSubstr("to assume"));
  EXPECT_THAT(outcomeOf("voting_lanes", 32), HasSubstr("ties threads"));
  EXPECT_THAT(outcomeOf("bounded_to_64", 128, line().on({4, 1, 1}, {64, 1, 1})), HasSubstr("__launch_bounds__"));
  EXPECT_THAT(outcomeOf("regrouped_usual", 96), HasSubstr("do not fit"));
  EXPECT_THAT(outcomeOf("regrouped_usual", 256), HasSubstr("the one chosen"));
}

TEST(Regroup, SeedsDivideTheThreadsAndGoBelowAWarpOnlyForFew) {
  const auto widthsFor = [](const Launch &launch) {
    const ir::Kernel &kernel = kernelNamed("regrouped_usual");
    std::vector<int> widths;
    for (const Schedule &seed : seedSchedules(kernel, sampleOf(kernel, launch),
                                              {.allowed = {BlockSize}, .threadsToFill = 32768, .keepsKernel = true}))
      widths.push_back(seed.block[0]);
    return widths;
  };
  EXPECT_THAT(widthsFor(line()), ElementsAre(64, 128, 256));
  EXPECT_THAT(widthsFor(line(1000)), ElementsAre(4, 8, 16, 32, 64, 128, 256));
  EXPECT_THAT(widthsFor(line().on({1, 1, 1}, {100, 1, 1})), ElementsAre(4, 5, 10, 25, 50, 100));
}

TEST(SmallBlocks, AreTriedOnlyForFewThreads) {
  const auto smallestFor = [](int64_t points) {
    const Rewritten kernel("line_usual", line(points), {.rewrites = {BlockSize}});
    return blockSchedules(kernel.variant, {.allowed = {BlockSize}, .threadsToFill = 32768}).front().block[0];
  };
  EXPECT_EQ(smallestFor(1000), 4);
  EXPECT_EQ(smallestFor(10000), 16);
  EXPECT_EQ(smallestFor(20000), 32);
  EXPECT_EQ(smallestFor(1 << 20), 64);
}

TEST(SmallBlocks, TakeNoMuchLargerLaunch) {
  for (const Schedule &schedule : {regrouping({8, 1, 1}), Schedule{.rewrites = {BlockSize}, .block = {8, 1, 1}}}) {
    const Rewritten kernel("regrouped_usual", line(1024), schedule);
    EXPECT_TRUE(kernel.accepts(line(2048)));
    EXPECT_FALSE(kernel.accepts(line(2049)));
  }
}

} // namespace
} // namespace warpsmith::rewrite::test
