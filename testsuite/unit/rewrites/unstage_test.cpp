// Kernels that stage data in shared memory become plain loop nests.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kUnstage{.rewrites = {Unstage}};

/// Blocks of 16 x 16 threads that lie `step` pixels apart.
Launch squares(int64_t w = 1024, int64_t h = 512, uint32_t step = 16) {
  const auto blocks = [&](int64_t pixels) { return static_cast<uint32_t>((pixels + step - 1) / step); };
  Launch launch = image(w, h).on({blocks(w), blocks(h), 1}, {16, 16, 1});
  launch.sharedBytes = 2048;
  return launch;
}

Schedule unstagedAnd(RewriteSet more, std::array<int, 3> tile) {
  Schedule schedule = everything(tile);
  schedule.rewrites.insert(Unstage);
  schedule.rewrites.merge(more);
  return schedule;
}

TEST(Unstage, EveryWayToLoadAHaloLeavesAPlainStencil) {
  for (const auto &[prefix, step] : {std::pair{"ghosts_", 16U}, {"apron_", 14U}}) {
    for (const std::string &name : kernelsStartingWith(prefix)) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, squares(1024, 512, step), unstagedAnd({}, {4, 2, 1}));
      EXPECT_THAT(kernel.outcome(Unstage), Not(StartsWith("declined")));
      EXPECT_EQ(kernel.outcome(Vectorize), "16 bytes");
      EXPECT_THAT(kernel.interior(), Not(testing::ContainsRegex("shared|__syncthreads|[?%]")));
      EXPECT_EQ(kernel.compareOn(squares(52, 21, step)), kSame);
      EXPECT_EQ(Rewritten(name, squares(1024, 512, step), kUnstage).compareOn(squares(19, 33, step)), kSame);
    }
  }
}

TEST(Unstage, AProductInTilesIsTiledAfresh) {
  Schedule schedule = unstagedAnd({Tile}, {4, 4, 1});
  schedule.block = {8, 4, 1};
  for (const std::string &name : kernelsStartingWith("tiles_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, squares(), schedule);
    EXPECT_THAT(kernel.outcome(Tile), AllOf(HasSubstr("a "), HasSubstr("b ")));
    EXPECT_THAT(kernel.code(), Not(HasSubstr("?")));
    EXPECT_EQ(kernel.compareOn(squares(40, 19).with("n", 36)), kSame);
  }
}

TEST(Unstage, PaddingStillTurnsANegativeZeroPositive) {
  const Rewritten kernel("tiles_padded_with_zeros", squares(), kUnstage);
  for (const int n : {15, 16}) {
    const Launch zeros = squares(1, 1).with("n", n).holding("a", std::vector(16, -0.0f));
    EXPECT_EQ(kernel.compareOn(zeros.holding("b", std::vector(16, 1.0f))), kSame) << n;
  }
}

TEST(Unstage, ATransposeJoinsEachThreadAxisWithTheOtherBlockAxis) {
  const Rewritten kernel("flips_a_tile", squares(), kUnstage);
  EXPECT_THAT(kernel.code(), HasSubstr("out[tile_y * h + tile_x] = in[tile_x * w + tile_y];"));
  EXPECT_EQ(kernel.compareOn(squares(37, 21)), kSame);
}

TEST(Unstage, ForwardsTablesAndDropsIdleBarriers) {
  for (const auto &[name, outcome] :
       {std::pair{"stages_a_table", "entries"}, {"waits_for_nothing", "barriers"}, {"waits_by_number", "barriers"}}) {
    const Rewritten kernel(name, line(), unstagedAnd({}, {4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Unstage), outcome);
    EXPECT_EQ(kernel.outcome(Vectorize), "16 bytes");
    EXPECT_EQ(kernel.compareOn(line(700)), kSame) << name;
  }
}

TEST(Unstage, FollowsCopiesWithinSharedMemoryAndRowsOfAGivenLength) {
  Launch launch = squares(16, 40).with("n", 18);
  const Rewritten kernel("wraps_its_rows", launch, kUnstage);
  EXPECT_EQ(kernel.outcome(Unstage), "pool");
  EXPECT_EQ(kernel.compareOn(launch), kSame);
  EXPECT_FALSE(kernel.accepts(launch.with("n", 19)));
}

TEST(Unstage, FollowsOffsetsFromDataAndSecondNames) {
  Launch launch = line(512);
  launch.sharedBytes = 1024;
  for (const char *name : {"stages_at_an_offset", "names_its_pool_twice"}) {
    const Rewritten kernel(name, launch, kUnstage);
    EXPECT_THAT(kernel.code(), Not(HasSubstr("__shared__"))) << name;
    EXPECT_EQ(kernel.compareOn(launch), kSame) << name;
  }
}

TEST(Unstage, TheLauncherChecksWhatItRestsOn) {
  const Rewritten kernel("ghosts_in_two_batches", squares(), kUnstage);
  EXPECT_TRUE(kernel.accepts(squares(100, 50)));
  EXPECT_FALSE(kernel.accepts(squares().on({64, 64, 1}, {16, 8, 1})));
  EXPECT_FALSE(kernel.accepts(squares().pointing("out", "in", 4096)));
  Launch greedy = squares();
  greedy.sharedBytes = 49 << 10;
  EXPECT_FALSE(kernel.accepts(greedy));
}

TEST(Unstage, CellsThatOneThreadUsesBecomeItsRegisters) {
  Launch launch = line(700);
  launch.sharedBytes = 256 * 5 * sizeof(float);
  for (const std::string &name : kernelsStartingWith("owned_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), unstagedAnd({}, {4, 1, 1}));
    EXPECT_THAT(kernel.outcome(Unstage), HasSubstr("to registers"));
    EXPECT_EQ(kernel.outcome(Coarsen), "4");
    EXPECT_EQ(kernel.compareOn(launch), kSame);
  }
  for (const std::string &name : kernelsStartingWith("lent_"))
    EXPECT_THAT(Rewritten(name, line(), kUnstage).outcome(Unstage), Not(HasSubstr("to registers"))) << name;
  const Launch twoRows = line().on({64, 1, 1}, {256, 2, 1});
  EXPECT_THAT(Rewritten("owned_rows", twoRows, kUnstage).outcome(Unstage), Not(HasSubstr("to registers")));
}

TEST(Unstage, SaysWhyNot) {
  for (const auto &[name, reason] :
       std::map<std::string, std::string>{{"line_usual", "no shared memory and no barrier"},
                                          {"keeps_stale_cells", "may hold what an earlier trip left"},
                                          {"scatters_by_data", "not known which thread fills which cell"},
                                          {"stages_a_sum", "no short formula of global data"},
                                          {"reverses_in_place", "a barrier orders the accesses to data"},
                                          {"overwrites_what_it_staged", "may write what it stages of data"},
                                          {"reads_pairs", "pieces of different sizes"},
                                          {"reads_other_type", "read as another type"},
                                          {"overwrites_between_trips", "in two patterns"},
                                          {"meets_on_some_trips", "may not all reach a barrier"},
                                          {"merged_with_a_break", "does not count its trips"},
                                          {"merged_with_shuffles", "exchange values by __shfl_down_sync"},
                                          {"waits_at_another_barrier", "no shared memory and no barrier"},
                                          {"unsent_with_tickets", "exchange values by atomicAdd"},
                                          {"reads_ahead_of_its_stores", "not known which thread fills which cell"},
                                          {"steps_in_shared", "may hold what an earlier trip left"}})
    EXPECT_THAT(Rewritten(name, line(), kUnstage).outcome(Unstage), HasSubstr(reason)) << name;
  EXPECT_THAT(Rewritten("flips_a_tile", squares().pointing("out", "in"), kUnstage).outcome(Unstage),
              HasSubstr("a barrier matters if out overlaps in"));
  EXPECT_THAT(Rewritten("stages_a_sum", line(), kUnstage).declinedAt(Unstage), HasSubstr("tile[TX] = sum"));
}

const Schedule kSendSums{.rewrites = {Unstage, Coarsen, Privatize, BlockSize}, .tile = {4, 1, 1}, .repeat = 2};

/// Its buffers are small enough for a copy in shared memory.
Launch counting(int64_t n) {
  Launch launch = line(n);
  launch.allocationBytes = 1 << 14;
  return launch;
}

TEST(Unstage, SendsABlocksSumsOnForPrivatizeToGather) {
  for (const std::string &name : kernelsStartingWith("sent_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, counting(4096), kSendSums);
    EXPECT_EQ(kernel.outcome(Unstage), "sums in sums");
    EXPECT_EQ(kernel.outcome(Privatize), "out");
    EXPECT_EQ(kernel.compareOn(counting(1500)), kSame);
    EXPECT_FALSE(kernel.accepts(counting(4096).on({32, 1, 1}, {128, 1, 1})));
  }
  EXPECT_FALSE(Rewritten("sent_as_two_floats", counting(4096), kSendSums).accepts(counting(500)));
}

TEST(Privatize, KeepsTheSignOfASumOfZeros) {
  Schedule schedule = kSendSums;
  schedule.rewrites.insert(Shuffle);
  for (const std::string &name : kernelsStartingWith("zeros_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, counting(4096), schedule);
    EXPECT_EQ(kernel.outcome(Privatize), "out");
    // Only the upper word of a double has its sign.
    std::vector<float> negative(512, -0.0F);
    negative[0] = name == "zeros_in_doubles" ? 0.0F : -0.0F;
    for (const float term : {0.0F, -0.0F})
      for (const int n : {2048, 2000})
        EXPECT_EQ(kernel.compareOn(counting(n).holding("in", std::vector(n, term)).holding("out", negative)), kSame)
            << n << " times " << term;
  }
  EXPECT_FALSE(Rewritten("zeros_after_a_stride", counting(4096), schedule).accepts(counting(4096).with("n", 0)));
}

TEST(Privatize, DropsJustTheDenormalsThatTheOriginalFlushes) {
  const Schedule privatize{.rewrites = {Unstage, Shuffle, Coarsen, Privatize, BlockSize}, .tile = {4, 1, 1}};
  const Schedule gather{.rewrites = {Gather}};
  // In the last four, the terms add up to a normal number before any flush.
  for (const auto &[name, schedule] : std::map<std::string, Schedule>{{"zeros_in_a_total", privatize},
                                                                      {"zeros_in_some_bins", privatize},
                                                                      {"zeros_in_runs", gather},
                                                                      {"zeros_by_swaps", privatize},
                                                                      {"zeros_through_a_tree", privatize},
                                                                      {"zeros_from_one_cell", privatize},
                                                                      {"zeros_from_each_cell", privatize}}) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, counting(4096), schedule);
    EXPECT_EQ(kernel.outcome(schedule.rewrites.contains(Gather) ? Gather : Privatize), "out");
    // The second size leaves points to the border.
    for (const int n : {2048, 2047})
      for (const float term : {0x1p-128F, -0x1p-128F, 0x1p-126F})
        EXPECT_EQ(
            kernel.compareOn(counting(n).holding("in", std::vector(n, term)).holding("out", std::vector(512, -0.0F))),
            kSame)
            << n << " times " << term;
  }
}

TEST(Privatize, KeepsDenormalPartsOfATotalBeyondItsCopy) {
  const Rewritten kernel("sums_for_each_row", counting(4096).with("row", 0), {.rewrites = {Unstage, Privatize}});
  ASSERT_EQ(kernel.outcome(Privatize), "out");
  Launch beyond = counting(2048).with("row", 64).holding("in", std::vector(2048, 0x1p-128F));
  beyond.allocationBytes *= 2;
  EXPECT_EQ(kernel.compareOn(beyond.holding("out", std::vector(8192, 0.0F))), kSame);
}

TEST(Unstage, LeavesSumsOfFloatsInTheBlockUnlessPrivatizeFollows) {
  const Launch tiny = counting(2048).holding("in", std::vector(2048, 0x1p-128F)).holding("out", std::vector(512, 0.0F));
  for (const char *name : {"zeros_from_one_cell", "zeros_from_each_cell", "zeros_from_a_loop"})
    EXPECT_EQ(Rewritten(name, counting(4096), {.rewrites = {Unstage, BlockSize}}).compareOn(tiny), kSame) << name;
}

TEST(Unstage, SaysWhyABlockKeepsItsSums) {
  for (const auto &[name, reason] :
       std::map<std::string, std::string>{{"counts_in_shared", "not just added to global memory"},
                                          {"unsent_twice_over", "each cell by one thread"},
                                          {"unsent_above_a_limit", "not just added to global memory"},
                                          {"unsent_from_one", "more before its sums"},
                                          {"unsent_with_a_look", "for more than sums"},
                                          {"unsent_if_negative", "sent one by one"},
                                          {"unsent_for_each_block", "too few blocks"}})
    EXPECT_THAT(Rewritten(name, counting(4096), kSendSums).outcome(Unstage), HasSubstr(reason)) << name;
  EXPECT_THAT(Rewritten("sent_in_a_loop", counting(4096).pointing("out", "in"), kSendSums).outcome(Unstage),
              HasSubstr("out may overlap in"));
}

} // namespace
} // namespace warpsmith::rewrite::test
