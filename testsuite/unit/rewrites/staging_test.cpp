// The rewrites that change the way by which inputs reach a thread.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

Schedule tiled(std::array<int, 3> tile, std::array<int, 3> block = {8, 4, 1}) {
  Schedule schedule = everything(tile);
  schedule.rewrites.insert(Tile);
  schedule.block = block;
  return schedule;
}

TEST(Tile, StagesBothOperandsOfEveryProduct) {
  for (const std::string &name : kernelsStartingWith("matrix_")) {
    SCOPED_TRACE(name);
    Schedule schedule = tiled({4, 2, 1});
    schedule.unroll = 8;
    const Rewritten kernel(name, image(), schedule);
    EXPECT_THAT(kernel.outcome(Tile), AllOf(HasSubstr("a "), HasSubstr("b ")));
    EXPECT_TRUE(kernel.variant.findings.contains(Finding::StagingPays));
    EXPECT_EQ(kernel.compareOn(image(84, 12).with("n", 28)), kSame);
    EXPECT_EQ(kernel.compareOn(image(40, 4).with("n", 4)), kSame);
    EXPECT_FALSE(kernel.accepts(image().pointing("out", "b")));
    schedule.anyAlignment = true;
    EXPECT_EQ(Rewritten(name, image(), schedule).compareOn(image(45, 11).with("n", 19)), kSame);
  }
}

TEST(Tile, StagesTheTripsThatABlockHasInCommon) {
  Schedule schedule = tiled({4, 2, 1});
  schedule.unroll = 4;
  for (const std::string &name : kernelsStartingWith("wedge_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), schedule);
    EXPECT_THAT(kernel.outcome(Tile), AllOf(HasSubstr("a "), HasSubstr("b ")));
    EXPECT_EQ(kernel.compareOn(image(84, 45).with("n", 100)), kSame);
    EXPECT_EQ(kernel.compareOn(image(40, 20).with("n", 20)), kSame);
  }
  EXPECT_THAT(Rewritten("wedge_below", image(1024, 32), schedule).outcome(Tile), StartsWith("declined"));
}

TEST(Tile, TurnsATransposedAccess) {
  for (const std::string &name : kernelsStartingWith("turned_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), tiled({4, 4, 1}, {8, 8, 1}));
    EXPECT_EQ(kernel.outcome(Tile), "in 32x32");
    EXPECT_EQ(kernel.compareOn(image(72, 40)), kSame);
  }
}

TEST(Tile, LeavesToTheBorderThePointsThatWideLoadsNeedAsAMargin) {
  const Rewritten kernel("one_channel_turned", image(), tiled({4, 1, 1}, {4, 8, 1}));
  EXPECT_THAT(kernel.interior(), HasSubstr("load_wide<4, 16>(&in_next"));
  EXPECT_EQ(kernel.compareOn(image(40, 19)), kSame);
}

TEST(Tile, PadsSoThatNeighboursUseDifferentBanks) {
  EXPECT_THAT(Rewritten("turned_usual", image(), tiled({1, 1, 1}, {32, 8, 1})).interior(), HasSubstr("_rank * 9"));
}

TEST(Tile, ReadsNoCornerThatTheOriginalDoesNot) {
  for (const std::string &name : kernelsStartingWith("halo_")) {
    for (const std::array<int, 3> tile : {std::array{1, 1, 1}, {4, 2, 1}}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, image(), tiled(tile));
      EXPECT_THAT(kernel.outcome(Tile), StartsWith("in "));
      EXPECT_EQ(kernel.compareOn(image(48, 19)), kSame);
    }
  }
}

TEST(Tile, HasThreeDimensions) {
  const Rewritten kernel("volume_star", image().on({32, 64, 1024}, {32, 8, 1}), tiled({1, 1, 1}, {8, 4, 4}));
  EXPECT_EQ(kernel.outcome(Tile), "in 10x6x6");
  EXPECT_EQ(kernel.compareOn(image(13, 9).with("n", 8).on({1, 2, 8}, {32, 8, 1})), kSame);
}

TEST(Tile, FollowsALongWindowAndWhatAllThreadsWalk) {
  for (const std::string &name : kernelsStartingWith("walk_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line().with("w", 1024), tiled({4, 1, 1}, {32, 1, 1}));
    EXPECT_THAT(kernel.outcome(Tile), HasSubstr("in "));
    EXPECT_EQ(kernel.compareOn(line(301).with("w", 20)), kSame);
  }
}

TEST(Tile, ComputesOnceWhatNeighboursWouldEachCompute) {
  for (const std::string &name : kernelsStartingWith("alike_")) {
    for (const std::array<int, 3> tile : {std::array{1, 1, 1}, {1, 4, 1}, {4, 2, 1}}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, image(), tiled(tile));
      EXPECT_THAT(kernel.outcome(Tile), StartsWith("1 value "));
      EXPECT_EQ(kernel.compareOn(image(48, 19)), kSame);
    }
  }
}

TEST(Tile, SharesAValueForEachChannel) {
  const Rewritten kernel("roots_by_channel", image(), tiled({1, 2, 1}));
  EXPECT_THAT(kernel.outcome(Tile), StartsWith("3 values 12x12"));
  EXPECT_EQ(kernel.compareOn(image(21, 14)), kSame);
}

TEST(Tile, SharesValuesOnEachTripOfALoop) {
  Schedule schedule = tiled({1, 2, 1});
  schedule.unroll = 1;
  const Rewritten kernel("best_disparity", image(), schedule);
  EXPECT_THAT(kernel.outcome(Tile), StartsWith("1 value 10x10"));
  EXPECT_EQ(kernel.compareOn(image(21, 14).with("n", 19)), kSame);
}

TEST(Tile, SharesNoValueThatIsUnsafeOrCheap) {
  for (const std::string &name : kernelsStartingWith("unlike_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), tiled({1, 1, 1}));
    EXPECT_FALSE(kernel.variant.findings.contains(Finding::SharedValues));
    EXPECT_EQ(kernel.compareOn(image(48, 19)), kSame);
  }
  EXPECT_FALSE(Rewritten("alike_root", image(), tiled({1, 1, 1})).accepts(image().pointing("out", "in", 64)));
  EXPECT_THAT(Rewritten("alike_root", image(), tiled({4, 4, 1}, {32, 32, 1})).outcome(Tile),
              HasSubstr("too many for shared memory"));
}

TEST(Tile, FillsThroughATexture) {
  Launch launch = image();
  launch.allocationBytes = 1 << 22;
  Schedule schedule = tiled({1, 1, 1});
  schedule.rewrites.insert(Texture);
  const Rewritten kernel("halo_box", launch, schedule);
  EXPECT_THAT(kernel.interior(), testing::ContainsRegex("in_next.* = tex1Dfetch"));
  EXPECT_EQ(kernel.compareOn(launch.with("w", 45).with("h", 19)), kSame);
}

TEST(Tile, SaysWhyNot) {
  const auto reason = [](const std::string &name, const Launch &launch, const Schedule &schedule = tiled({1, 1, 1})) {
    return Rewritten(name, launch, schedule).outcome(Tile);
  };
  EXPECT_THAT(reason("invert_image", image()), HasSubstr("no window that every thread reads is shared"));
  EXPECT_THAT(reason("smooths_in_place", image()), HasSubstr("may write what it reads of out"));
  EXPECT_THAT(reason("halo_box", image().pointing("out", "in", 64)), HasSubstr("may write what it reads of in"));
  EXPECT_THAT(reason("turned_usual", image(), tiled({8, 8, 1}, {16, 16, 1})), HasSubstr("too much of in"));
  EXPECT_THAT(reason("no_tree_lopsided", line()), HasSubstr("ties threads to their block"));
}

const Schedule kTexture{.rewrites = {Texture}};

Launch inSmallAllocations(Launch launch) {
  launch.allocationBytes = 1 << 24;
  return launch;
}

TEST(Texture, FetchesGathersFromALinearTextureAnywhereInAPool) {
  const Launch launch = inSmallAllocations(line(700));
  const Rewritten kernel("gather_twice", launch, kTexture);
  EXPECT_THAT(kernel.code(), AllOf(HasSubstr("tex1Dfetch<"), Not(HasSubstr("in["))));
  EXPECT_EQ(kernel.compareOn(launch), kSame);
  EXPECT_TRUE(kernel.accepts(launch.shifted("in", 512)));
  EXPECT_FALSE(kernel.accepts(launch.shifted("in", 4)));
  EXPECT_FALSE(kernel.accepts(launch.pointing("out", "in")));
}

TEST(Texture, LeavesEverySpellingOfAClampToTheHardware) {
  for (const std::string &name : kernelsStartingWith("warp_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), kTexture);
    EXPECT_EQ(kernel.outcome(Texture), "in (2D) flow");
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr("tex2D<"), Not(HasSubstr("min("))));
    EXPECT_EQ(kernel.compareOn(image(64, 21)), kSame);
    EXPECT_FALSE(kernel.accepts(image(63, 21)));
  }
}

TEST(Texture, KeepsAClampThatIsNotTheHardwares) {
  const Launch launch = inSmallAllocations(image(64, 21));
  const Rewritten kernel("warped_short_of_the_edge", launch, kTexture);
  EXPECT_EQ(kernel.outcome(Texture), "in flow");
  EXPECT_EQ(kernel.compareOn(launch), kSame);
}

TEST(Texture, SaysWhyNot) {
  const auto reason = [](const std::string &name, const Launch &launch, const Schedule &schedule = kTexture) {
    return Rewritten(name, launch, schedule).outcome(Texture);
  };
  const Launch launch = inSmallAllocations(line());
  Schedule wide = everything({4, 1, 1});
  wide.rewrites.insert(Texture);
  EXPECT_THAT(reason("gather_doubles", launch), HasSubstr("up to 32 bits"));
  EXPECT_THAT(reason("grey", launch, wide), HasSubstr("wider or mixed"));
  EXPECT_THAT(reason("gather_twice", launch.pointing("out", "in")), HasSubstr("may write it"));
  EXPECT_THAT(reason("gather_twice", launch.shifted("in", 4)), HasSubstr("multiple of 512"));
  EXPECT_EQ(reason("gather_index", launch), "where");
  EXPECT_THAT(reason("smooths_in_place", image()), HasSubstr("no buffer that it only reads"));
}

TEST(Constant, KeepsATableInEachKindOfMemory) {
  for (const auto &[home, text] : {std::pair{TableHome::Global, "static const unsigned char levels"},
                                   {TableHome::Constant, "static __constant__ unsigned char levels"},
                                   {TableHome::Shared, "= levels_shared["}}) {
    Schedule schedule = everything({4, 1, 1});
    schedule.tableHome = home;
    const Rewritten kernel("levels_by_data", line(), schedule);
    EXPECT_THAT(kernel.code(), HasSubstr(text));
    EXPECT_EQ(kernel.compareOn(line(703)), kSame);
  }
}

} // namespace
} // namespace warpsmith::rewrite::test
