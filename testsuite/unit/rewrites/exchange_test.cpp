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
  EXPECT_THAT(reason("takes_a_lock"), HasSubstr("may wait for another thread"));
  EXPECT_THAT(reason("waits_for_nothing", line().on({8, 1, 1}, {48, 1, 1})), HasSubstr("whole warps"));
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
