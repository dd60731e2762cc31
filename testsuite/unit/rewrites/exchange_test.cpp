// The rewrites that keep an exchange between a block's threads, and reshape it.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kShuffle{.rewrites = {Shuffle}}, kPad{.rewrites = {Pad}};

Launch inSquares(const Launch &launch) { return launch.on(launch.grid, {16, 16, 1}); }

TEST(ShuffleScans, ReplacesEveryNetworkThatLeavesRunningTotals) {
  for (const std::string &name : kernelsStartingWith("scan_")) {
    for (const Launch &launch : {line(512), inSquares(line(512))}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, launch, kShuffle);
      EXPECT_EQ(kernel.outcome(Shuffle), "scan");
      EXPECT_THAT(kernel.code(), AllOf(HasSubstr("__shfl_up_sync"), Not(HasSubstr("gap"))));
      EXPECT_EQ(kernel.compareOn(launch), kSame);
    }
  }
}

TEST(ShuffleScans, LeavesFloatsAndOtherNetworksAlone) {
  for (const std::string &name : kernelsStartingWith("no_scan_"))
    EXPECT_THAT(Rewritten(name, line(), kShuffle).outcome(Shuffle), HasSubstr("no stretch between barriers")) << name;
}

TEST(ShuffleTrees, AreFoundInLoopsHelpersAndSquareBlocks) {
  for (const Launch &launch : {line(512), inSquares(line(512))}) {
    const Rewritten kernel("sums_row_by_row", launch, kShuffle);
    EXPECT_EQ(kernel.outcome(Shuffle), "tree");
    EXPECT_EQ(kernel.compareOn(launch.with("r", 3)), kSame);
  }
  EXPECT_THAT(Rewritten("sums_what_the_last_row_left", line(), kShuffle).outcome(Shuffle), StartsWith("declined"));
}

TEST(ShuffleTrees, EachRowOfABlockGetsAWarp) {
  const Launch launch = line(1024).on({2, 1, 1}, {64, 4, 1});
  for (const std::string &name : kernelsStartingWith("rows_b")) {
    const Rewritten kernel(name, launch, kShuffle);
    EXPECT_EQ(kernel.outcome(Shuffle), "tree") << name;
    EXPECT_EQ(kernel.compareOn(launch), kSame) << name;
  }
  EXPECT_THAT(Rewritten("sums_its_columns", launch, kShuffle).outcome(Shuffle), StartsWith("declined"));
}

TEST(MergeThreads, ASmallerBlockDoesTheSame) {
  std::vector<std::string> names = kernelsStartingWith("merged_");
  names.insert(names.end(), {"steps_in_shared", "reverses_in_place", "scan_exclusive", "sums_row_by_row"});
  for (const std::string &name : names) {
    for (const int threads : {2, 8}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, line(), {.rewrites = {MergeThreads, Shuffle}, .repeat = threads});
      EXPECT_EQ(kernel.outcome(MergeThreads), std::to_string(threads));
      EXPECT_THAT(kernel.launchOn(line()).value().block, ElementsAre(256 / threads, 1, 1));
      EXPECT_EQ(kernel.compareOn(line(700)), kSame);
      EXPECT_FALSE(kernel.accepts(line().on({8, 1, 1}, {128, 1, 1})));
    }
  }
}

TEST(MergeThreads, MergesRowsAndKeepsWarpsWhole) {
  const Launch launch = image(40, 19).on({3, 2, 1}, {16, 16, 1}).with("n", 36);
  const Rewritten kernel("tiles_padded_with_zeros", launch, {.rewrites = {MergeThreads}, .repeat = 16});
  EXPECT_THAT(kernel.launchOn(launch).value().block, ElementsAre(16, 2, 1));
  EXPECT_THAT(kernel.launcher(), HasSubstr("dim3(16, 2)"));
  EXPECT_EQ(kernel.compareOn(launch), kSame);
}

TEST(MergeThreads, DividesABlockThatIsNotWholeWarps) {
  for (const auto &[block, left] : {std::pair{250U, 50U}, {100U, 25U}, {48U, 24U}}) {
    const Launch launch = line(700).on({19, 1, 1}, {block, 1, 1});
    for (const char *name : {"waits_for_nothing", "mirrors_any_block"}) {
      const Rewritten kernel(name, launch, {.rewrites = {MergeThreads}, .repeat = 8});
      EXPECT_THAT(kernel.launchOn(launch).value().block, ElementsAre(left, 1, 1)) << name;
      EXPECT_EQ(kernel.compareOn(launch), kSame) << name;
    }
  }
}

TEST(MergeThreads, SaysWhyNot) {
  const auto reason = [](const std::string &name, const Launch &launch = line(), RewriteSet rewrites = {}) {
    rewrites.insert(MergeThreads);
    return Rewritten(name, launch, {.rewrites = rewrites, .repeat = 4}).outcome(MergeThreads);
  };
  EXPECT_THAT(reason("line_usual"), HasSubstr("has no barrier"));
  EXPECT_THAT(reason("waits_for_nothing", line(), {Unstage}), HasSubstr("do not cooperate"));
  EXPECT_THAT(reason("leaves_before_a_barrier"), HasSubstr("may not all reach a barrier"));
  EXPECT_THAT(reason("meets_on_some_trips"), HasSubstr("may not all reach a barrier"));
  EXPECT_THAT(reason("counts_at_a_barrier"), HasSubstr("counts the block's threads"));
  EXPECT_THAT(reason("shuffles_once_some_have_left"), HasSubstr("may not all reach a shuffle or a vote"));
  EXPECT_THAT(reason("takes_a_lock"), HasSubstr("may wait for another thread"));
  EXPECT_THAT(reason("waits_for_nothing", line().on({8, 1, 1}, {36, 1, 1})), HasSubstr("fill its warps"));
  EXPECT_THAT(reason("merged_with_shuffles", line().on({8, 1, 1}, {240, 1, 1})), HasSubstr("fill its warps"));
}

TEST(MergeBlocks, PacksWarpsAndPartsOfWarps) {
  for (const std::array<uint32_t, 3> &block : {std::array{32U, 1U, 1U}, {16U, 1U, 1U}, {4U, 2U, 1U}}) {
    const Launch launch = line(700).on({19, 1, 1}, block);
    const Rewritten kernel("swaps_in_a_small_block", launch, {.rewrites = {MergeBlocks}});
    EXPECT_THAT(kernel.launchOn(launch).value().block, ElementsAre(block[0], block[1], 128 / block[0] / block[1]));
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr("__syncwarp("), Not(HasSubstr("__syncthreads"))));
    EXPECT_EQ(kernel.compareOn(launch), kSame);
  }
}

TEST(MergeBlocks, GivesARowAWarpOnceItsThreadsAreMerged) {
  for (const char *name : {"sums_row_by_row", "merged_with_shuffles", "merged_with_a_break"}) {
    const Rewritten kernel(name, line(), {.rewrites = {Shuffle, MergeThreads, MergeBlocks}, .repeat = 8});
    EXPECT_THAT(kernel.launchOn(line()).value().block, ElementsAre(32, 1, 4)) << name;
    EXPECT_THAT(kernel.launcher(), AllOf(HasSubstr("grid.x + 3) / 4"), Not(HasSubstr("<<<grid,")))) << name;
    EXPECT_EQ(kernel.compareOn(line(1500)), kSame) << name;
  }
}

TEST(MergeBlocks, MakesRoomForAsMuchDynamicMemoryAsItSaw) {
  Launch launch = line(700).on({19, 1, 1}, {32, 1, 1});
  launch.sharedBytes = 128;
  const Rewritten kernel("swaps_in_dynamic_cells", launch, {.rewrites = {MergeBlocks}});
  EXPECT_EQ(kernel.outcome(MergeBlocks), "4");
  EXPECT_EQ(kernel.compareOn(launch), kSame);
  launch.sharedBytes = 132;
  EXPECT_FALSE(kernel.accepts(launch));
}

TEST(MergeBlocks, SaysWhyNot) {
  const auto reason = [](const std::string &name, uint32_t threads) {
    return Rewritten(name, line().on({8, 1, 1}, {threads, 1, 1}), {.rewrites = {MergeBlocks}}).outcome(MergeBlocks);
  };
  EXPECT_THAT(reason("line_usual", 32), HasSubstr("do not cooperate"));
  EXPECT_THAT(reason("swaps_in_a_small_block", 24), HasSubstr("an equal part of one"));
  EXPECT_THAT(reason("merged_with_shuffles", 16), HasSubstr("would reach other blocks"));
  EXPECT_THAT(reason("leaves_before_a_barrier", 32), HasSubstr("may not all reach a barrier"));
  EXPECT_THAT(reason("swaps_in_dynamic_cells", 32), HasSubstr("where given ends"));
  EXPECT_THAT(reason("fills_shared_memory", 32), HasSubstr("no room"));
}

TEST(Prefetch, LoadsATripAheadInEverySpelling) {
  for (const std::string &name : kernelsStartingWith("ahead_")) {
    for (const RewriteSet &rewrites : {RewriteSet{Prefetch}, {Prefetch, MergeThreads, Unroll, Vectorize}}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, line(), {.rewrites = rewrites, .repeat = 2});
      EXPECT_THAT(kernel.outcome(Prefetch), testing::EndsWith("cells"));
      for (const int trips : {0, 1, 3}) EXPECT_EQ(kernel.compareOn(line(700).with("r", trips)), kSame);
      EXPECT_FALSE(kernel.accepts(line().pointing("out", "in")));
    }
  }
}

TEST(Prefetch, GivesEachThreadARunOfCells) {
  const Schedule schedule{.rewrites = {Prefetch, Vectorize}};
  for (const char *name : {"ahead_in_a_loop", "runs_in_a_loop", "fills_any_number"}) {
    const Launch launch = line(520).with("r", 3);
    const Rewritten kernel(name, launch, schedule);
    EXPECT_THAT(kernel.outcome(Prefetch), StartsWith("cells in runs")) << name;
    EXPECT_EQ(kernel.outcome(Vectorize), "16 bytes") << name;
    EXPECT_EQ(kernel.compareOn(launch), kSame) << name;
  }
  EXPECT_FALSE(Rewritten("fills_any_number", line(520), schedule).accepts(line(521)));
  EXPECT_EQ(Rewritten("runs_of_other_threads", line(), schedule).outcome(Prefetch), "cells");
}

TEST(Prefetch, SaysWhyNot) {
  for (const auto &[name, reason] :
       std::map<std::string, std::string>{{"line_usual", "has no barrier"},
                                          {"merged_with_a_break", "no loop with barriers"},
                                          {"fills_from_its_sum", "the trips before"},
                                          {"fills_from_its_output", "what the kernel writes"},
                                          {"fills_any_number", "more than 32 cells"}})
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Prefetch}}).outcome(Prefetch), HasSubstr(reason)) << name;
}

TEST(Coalesce, TurnsABlockThatKeepsItsBarriers) {
  const Schedule schedule{.rewrites = {Coalesce}};
  for (const uint32_t height : {16U, 32U}) {
    const Launch launch = image(64, 32).on({2, 64 / height, 1}, {16, height, 1});
    const Rewritten kernel("goes_down_the_rows", launch, schedule);
    EXPECT_EQ(kernel.outcome(Coalesce), "thread swap");
    EXPECT_EQ(kernel.compareOn(launch), kSame);
  }
  for (const char *name : {"shuffles_down_the_rows", "tiles_padded_with_zeros"})
    EXPECT_THAT(Rewritten(name, inSquares(image()), schedule).outcome(Coalesce), StartsWith("declined")) << name;
}

TEST(Pad, PutsGapsWhereBanksConflict) {
  for (const std::string &name : kernelsStartingWith("banked_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), kPad);
    EXPECT_THAT(kernel.outcome(Pad), Not(StartsWith("declined")));
    EXPECT_EQ(kernel.compareOn(line(700)), kSame);
  }
  const Rewritten rows("flips_a_tile", image().on({64, 32, 1}, {16, 16, 1}), kPad);
  EXPECT_THAT(rows.code(), AllOf(HasSubstr("float tile[272];"), HasSubstr("* 17"), Not(HasSubstr("/"))));
}

TEST(Pad, SaysWhyNot) {
  for (const auto &[name, reason] : std::map<std::string, std::string>{{"line_usual", "no shared memory"},
                                                                       {"reads_pairs", "pieces of different sizes"},
                                                                       {"stages_a_sum", "no gap"},
                                                                       {"owned_columns", "no gap"},
                                                                       {"fills_shared_memory", "no room"}})
    EXPECT_THAT(Rewritten(name, line(), kPad).outcome(Pad), HasSubstr(reason)) << name;
}

} // namespace
} // namespace warpsmith::rewrite::test
