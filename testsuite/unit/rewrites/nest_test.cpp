// From a launch to a loop nest and back: indices, guards, grid-stride loops and the launcher's general checks.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kNest{.rewrites = {BlockSize}};

Launch fewThreads(int64_t n) { return line(n).on({2, 1, 1}, {256, 1, 1}); }

TEST(Nest, EverySpellingOfAnIndexAndGuardIsOneAxis) {
  for (const std::string &name : kernelsStartingWith("line_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    EXPECT_THAT(kernel.variant.threads, ElementsAre(1 << 18));
    EXPECT_THAT(kernel.interior(), AllOf(HasSubstr("load_wide<4, 16>"), HasSubstr("store_wide<4, 16>")));
    EXPECT_EQ(kernel.compareOn(line(1003)), kSame);
  }
}

TEST(Nest, CoversExactlyTheOriginalsThreads) {
  const Rewritten guarded("line_usual", line(), kNest), unguarded("unguarded", line(), kNest);
  const Launch truncating = line(1000).on({3, 1, 1}, {256, 1, 1});
  EXPECT_EQ(guarded.argument("i_end", line(1000)), 1000);
  EXPECT_EQ(guarded.argument("i_end", truncating), 768);
  EXPECT_EQ(guarded.compareOn(truncating), kSame);
  EXPECT_EQ(unguarded.compareOn(line().on({5, 1, 1}, {33, 1, 1})), kSame);
}

TEST(Nest, GuardsBoundBothEndsOfAnAxis) {
  const Rewritten kernel("inner_points", line(1000), kNest);
  EXPECT_THAT(kernel.variant.threads, ElementsAre(998));
  EXPECT_EQ(kernel.compareOn(line(3)), kSame);
  EXPECT_FALSE(kernel.accepts(line(2)));
}

TEST(Nest, AGuardAfterAStoreIsNoBound) {
  const Rewritten kernel("stores_before_guard", line(1000), kNest);
  EXPECT_THAT(kernel.variant.threads, ElementsAre(1024));
  EXPECT_EQ(kernel.compareOn(line(700)), kSame);
}

TEST(Nest, OtherUsesOfTheIndicesKeepTheOriginalsBlock) {
  const Launch narrow = line(500).on({11, 1, 1}, {48, 1, 1});
  EXPECT_EQ(Rewritten("marks_blocks", line(), kNest).compareOn(narrow), kSame);
  const Rewritten specialised("marks_blocks", line(), {.rewrites = {Specialize, BlockSize}});
  EXPECT_EQ(specialised.compareOn(line(700)), kSame);
  EXPECT_FALSE(specialised.accepts(narrow));
}

TEST(Nest, AConstantBlockSizeIsChecked) {
  const Launch halved = line().on({8192, 1, 1}, {128, 1, 1});
  EXPECT_FALSE(Rewritten("line_constant_block", line(), kNest).accepts(halved));
  EXPECT_TRUE(Rewritten("line_usual", line(), kNest).accepts(halved));
}

TEST(Nest, ThreadsThatCooperateKeepTheirGeometry) {
  for (const auto &[name, reason, source] : {
           std::array{"with_barrier", "__syncthreads ties threads", "__syncthreads"},
           std::array{"with_shuffle", "__shfl_down_sync ties threads", "__shfl_down_sync"},
           std::array{"with_shared", "shared memory ties threads", "scratch[threadIdx.x] ="},
           std::array{"with_lock", "may wait for another thread", "atomicCAS"},
       }) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    for (const Rewrite rewrite : {Coalesce, SplitBorder, Lut, Coarsen, Privatize, BlockSize})
      EXPECT_THAT(kernel.outcome(rewrite), HasSubstr(reason));
    EXPECT_THAT(kernel.declinedAt(Coarsen), HasSubstr(source));
    EXPECT_EQ(kernel.launchOn(line(5000)).value().grid, line(5000).grid);
    EXPECT_EQ(kernel.launchOn(line(5000)).value().block, line(5000).block);
  }
}

TEST(Nest, SomeLaunchesHaveNone) {
  const auto reason = [](const Launch &launch) { return Rewritten("line_usual", launch, kNest).outcome(BlockSize); };
  EXPECT_THAT(reason(line().on({1 << 23, 1, 1}, {256, 1, 1})), HasSubstr("more threads than an int counts"));
  EXPECT_THAT(reason(line().with("n", 0)), HasSubstr("no thread of the launch passes"));
  EXPECT_THAT(Rewritten("no_product", line().on({1, 1, 1}, {1, 1, 1}), kNest).outcome(BlockSize),
              HasSubstr("the launch has one thread"));
}

TEST(GridStride, EverySpellingBecomesAnAxis) {
  for (const std::string &name : kernelsStartingWith("stride_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, fewThreads(1 << 20), everything({4, 1, 1}));
    EXPECT_THAT(kernel.variant.threads, ElementsAre(1 << 18));
    EXPECT_EQ(kernel.compareOn(fewThreads(1203)), kSame);
    EXPECT_EQ(kernel.compareOn(fewThreads(77)), kSame);
  }
}

TEST(GridStride, IndependentTripsMayUpdateInPlaceOrCount) {
  for (const char *name : {"trips_in_place", "trips_count"}) {
    const Rewritten kernel(name, fewThreads(1 << 20), kNest);
    EXPECT_THAT(kernel.variant.threads, ElementsAre(1 << 20)) << name;
    EXPECT_EQ(kernel.compareOn(fewThreads(1203)), kSame) << name;
  }
}

TEST(GridStride, NestedLoopsBecomeTwoAxes) {
  const Rewritten kernel("trips_in_two_dimensions", image().on({2, 2, 1}, {16, 4, 1}), kNest);
  EXPECT_THAT(kernel.variant.threads, ElementsAre(1024, 512));
  EXPECT_EQ(kernel.compareOn(image(37, 21).on({1, 2, 1}, {8, 4, 1})), kSame);
}

TEST(GridStride, TripsMayWalkColumnsOfTheirOwn) {
  const auto table = [](int64_t columns, int64_t pitch) { return fewThreads(columns).with("r", 3).with("w", pitch); };
  for (const std::string &name : kernelsStartingWith("columns_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, table(4096, 5000), kNest);
    EXPECT_THAT(kernel.variant.threads, ElementsAre(4096));
    EXPECT_EQ(kernel.compareOn(table(1203, 1203)), kSame);
    EXPECT_FALSE(kernel.accepts(table(1203, 512)));
  }
}

TEST(GridStride, ALoopThatStaysKeepsItsThreadsSideBySide) {
  const Launch launch = line(1).with("w", 2000).on({1000, 1, 1}, {256, 1, 1});
  EXPECT_THAT(Rewritten("row_in_each_block", launch, {.rewrites = {Coalesce}}).outcome(Coalesce),
              Not(HasSubstr("swap")));
}

TEST(GridStride, TripsThatDependOnEachOtherStayALoop) {
  for (const std::string &name : kernelsStartingWith("tied_")) {
    const Rewritten kernel(name, fewThreads(1 << 20), kNest);
    EXPECT_THAT(kernel.variant.threads, ElementsAre(512)) << name;
    EXPECT_THAT(kernel.code(), HasSubstr("for (")) << name;
  }
}

TEST(GridStride, ALoopOfOneTripGoesWhateverItsTripsShare) {
  const Launch ample = line(1 << 22).with("n", 1 << 20);
  for (const char *name : {"tied_by_one_place", "tied_by_a_scatter", "tied_by_the_last_trip"}) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, ample, kNest);
    EXPECT_THAT(kernel.variant.threads, ElementsAre(1 << 20));
    EXPECT_THAT(kernel.code(), Not(HasSubstr("for (")));
    EXPECT_FALSE(kernel.accepts(fewThreads(513)));
  }
  EXPECT_EQ(Rewritten("tied_by_one_place", ample, kNest).compareOn(fewThreads(500)), kSame);
}

TEST(GridStride, BuffersThatOverlapWouldTieTheTrips) {
  const Launch launch = fewThreads(1 << 20), chained = launch.pointing("out", "in", 512 * 4);
  EXPECT_FALSE(Rewritten("stride_usual", launch, kNest).accepts(chained));
  EXPECT_THAT(Rewritten("stride_usual", chained, kNest).variant.threads, ElementsAre(512));
}

TEST(Launcher, LeavesInvalidLaunchesToTheOriginal) {
  for (const Schedule &schedule : {kNest, Schedule{.rewrites = {ReadOnly}}}) {
    const Rewritten kernel("ramp", image(), schedule);
    EXPECT_TRUE(kernel.accepts(image(100, 100)));
    EXPECT_FALSE(kernel.accepts(image().on({0, 64, 1}, {32, 8, 1})));
    EXPECT_FALSE(kernel.accepts(image().on({32, 64, 1}, {32, 0, 1})));
    EXPECT_FALSE(kernel.accepts(image().on({32, 65536, 1}, {32, 8, 1})));
    EXPECT_FALSE(kernel.accepts(image().on({16, 16, 1}, {64, 32, 1})));
  }
}

TEST(Launcher, KeepsTheOriginalsLaunchBounds) {
  const Rewritten kernel("bounded", line(), kNest);
  EXPECT_TRUE(kernel.accepts(line().on({64, 1, 1}, {256, 1, 1})));
  EXPECT_FALSE(kernel.accepts(line().on({64, 1, 1}, {512, 1, 1})));
}

TEST(Launcher, TurnsAwayOtherShapesAndSizes) {
  const Rewritten kernel("line_usual", line(), kNest);
  EXPECT_FALSE(kernel.accepts(line().on({64, 2, 1}, {256, 1, 1})));
  EXPECT_FALSE(kernel.accepts(line().on({64, 1, 1}, {256, 1, 2})));
  EXPECT_FALSE(kernel.accepts(line().with("n", -5)));
  EXPECT_TRUE(kernel.accepts(line(2'000'000'000)));
  EXPECT_FALSE(kernel.accepts(line(INT32_MAX)));
}

TEST(Launcher, TurnsAwayAnImageTooTallForTheNewGrid) {
  const Rewritten kernel("ramp", image(), {.rewrites = {BlockSize}, .block = {128, 1, 1}});
  EXPECT_THAT(kernel.launchOn(image(128, 65535)).value().grid, ElementsAre(1, 65535, 1));
  EXPECT_FALSE(kernel.accepts(image(128, 65536)));

  const Rewritten tall("ramp", image(128, 65536), {.rewrites = {BlockSize}, .block = {128, 1, 1}});
  EXPECT_THAT(tall.outcome(BlockSize), HasSubstr("a larger grid than CUDA allows"));
  EXPECT_FALSE(tall.accepts(image()));
}

TEST(Launcher, TurnsAwayLaunchesTooSmallToGain) {
  const Rewritten kernel("line_usual", line(), {.rewrites = {BlockSize}, .smallestLaunch = 5000});
  EXPECT_EQ(launchSize(kernel.variant, sampleOf(kernel.original, line(4999))), 4999);
  EXPECT_FALSE(kernel.accepts(line(4999)));
  EXPECT_TRUE(kernel.accepts(line(5000)));
}

TEST(Launcher, PassesOnDynamicSharedMemoryUpToTheDefaultLimit) {
  const Rewritten kernel("with_shared", line(), {.rewrites = {ReadOnly}});
  Launch launch = line();
  launch.sharedBytes = 1024;
  EXPECT_EQ(kernel.launchOn(launch).value().sharedBytes, 1024);
  launch.sharedBytes = 64 << 10;
  EXPECT_FALSE(kernel.accepts(launch));
}

TEST(BlockSize, ChoosesAShapeThatFitsTheWork) {
  const Schedule schedule{.rewrites = {BlockSize}, .block = {64, 2, 1}};
  const Rewritten wide("ramp", image(), schedule);
  EXPECT_EQ(wide.outcome(BlockSize), "64x2");
  EXPECT_THAT(wide.launchOn(image(65, 9)).value().grid, ElementsAre(2, 5, 1));
  EXPECT_EQ(wide.compareOn(image(65, 9)), kSame);
  EXPECT_EQ(Rewritten("ramp", image(16, 4096), schedule).outcome(BlockSize), "16x8");
  EXPECT_EQ(Rewritten("line_usual", line(), schedule).outcome(BlockSize), "128");
}

TEST(BlockSize, DeclinesTheOriginalsShape) {
  EXPECT_THAT(Rewritten("ramp", image(), {.rewrites = {BlockSize}, .block = {32, 8, 1}}).outcome(BlockSize),
              HasSubstr("the original's block shape"));
}

TEST(Coalesce, PutsTheContiguousAxisFirst) {
  for (const std::string &name : kernelsStartingWith("swapped_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(1024, 1024), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Coalesce), "axis swap");
    EXPECT_THAT(kernel.interior(), HasSubstr("store_wide<4, 16>"));
    EXPECT_EQ(kernel.compareOn(image(36, 20)), kSame);
  }
}

TEST(Coalesce, SwapsThreadsWithBlocks) {
  const Rewritten kernel("block_per_column", image(512, 256).on({512, 1, 1}, {256, 1, 1}), {.rewrites = {Coalesce}});
  EXPECT_EQ(kernel.outcome(Coalesce), "axis swap");
  EXPECT_THAT(kernel.variant.threads, ElementsAre(512, 256));
  EXPECT_EQ(kernel.compareOn(image(37, 21).on({37, 1, 1}, {21, 1, 1})), kSame);
}

TEST(Coalesce, RecoversRowsFromAFlatIndex) {
  for (const std::string &name : kernelsStartingWith("flat_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, flatImage(), everything({4, 2, 1}));
    EXPECT_THAT(kernel.outcome(Coalesce), HasSubstr("flat index"));
    EXPECT_THAT(kernel.interior(), Not(testing::ContainsRegex(" [%/] |max\\(|\\?")));
    EXPECT_EQ(kernel.compareOn(flatImage(1024, 5)), kSame);
  }
}

TEST(Coalesce, AFlatGridMayEndWithinARow) {
  const Rewritten kernel("flat_usual", flatImage(), everything({4, 2, 1}));
  EXPECT_EQ(kernel.compareOn(image(36, 20).on({5, 1, 1}, {100, 1, 1})), kSame);
  EXPECT_FALSE(kernel.accepts(flatImage().with("w", 0)));
  EXPECT_FALSE(kernel.accepts(flatImage().with("w", -1024).with("h", -512)));
}

TEST(Coalesce, MakesAnAxisOfALoopWithIndependentTrips) {
  const auto perRow = [](int64_t w, int64_t h) { return image(w, h).on(line(h).grid, line(h).block); };
  const Rewritten kernel("walks_row", perRow(1024, 512), {.rewrites = {Coalesce}});
  EXPECT_THAT(kernel.outcome(Coalesce), StartsWith("loop to axis + axis swap"));
  EXPECT_EQ(kernel.compareOn(perRow(37, 21)), kSame);
  EXPECT_FALSE(kernel.accepts(perRow(1024, 512).pointing("out", "in", 4)));
  EXPECT_THAT(Rewritten("scans_row", perRow(1024, 512), {.rewrites = {Coalesce}}).variant.threads, ElementsAre(512));
}

Launch rowsOfSquare(int64_t side) { return line(side).with("w", side).with("h", 9); }

TEST(Coalesce, MakesAnAxisOfATrianglesRow) {
  for (const std::string &name : kernelsStartingWith("triangle_")) {
    const Rewritten kernel(name, rowsOfSquare(512), everything({2, 2, 1}));
    EXPECT_THAT(kernel.outcome(Coalesce), StartsWith("loop to axis")) << name;
    EXPECT_EQ(kernel.compareOn(rowsOfSquare(37)), kSame) << name;
  }
  const Rewritten mirrored("triangle_mirrored", rowsOfSquare(512), everything({1, 1, 1}));
  EXPECT_EQ(mirrored.outcome(Promote), "out");
  // Rows that run into each other make mirrored elements meet.
  EXPECT_FALSE(mirrored.accepts(rowsOfSquare(512).with("w", 300)));
}

TEST(Coalesce, CopesWithAStoreThatDiesOnTheWay) {
  const Rewritten kernel("row_with_a_dying_store", rowsOfSquare(512), {.rewrites = {Coalesce}});
  EXPECT_THAT(kernel.outcome(Coalesce), StartsWith("loop to axis"));
  EXPECT_EQ(kernel.compareOn(rowsOfSquare(48)), kSame);
}

TEST(Coalesce, MakesAnAxisOfAChunk) {
  const auto chunks = [](int64_t n) { return line((n + 63) / 64).with("n", n).with("w", 64).with("h", 1); };
  for (const std::string &name : kernelsStartingWith("chunk_")) {
    const Rewritten kernel(name, chunks(1 << 20), everything({4, 1, 1}));
    EXPECT_THAT(kernel.outcome(Coalesce), StartsWith("loop to axis + axis swap")) << name;
    EXPECT_EQ(kernel.compareOn(chunks(1000)), kSame) << name;
  }
}

TEST(Coalesce, KeepsALoopWhoseTripsMeet) {
  for (const std::string &name : kernelsStartingWith("tangled_"))
    EXPECT_THAT(Rewritten(name, rowsOfSquare(512), {.rewrites = {Coalesce}}).variant.threads, ElementsAre(512)) << name;
}

TEST(Coalesce, CollapsesAxesThatActAsOne) {
  const Rewritten kernel("copy_image", image(), everything({4, 1, 1}));
  EXPECT_EQ(kernel.outcome(Coalesce), "collapse");
  EXPECT_EQ(kernel.compareOn(image(37, 21)), kSame);
  EXPECT_FALSE(kernel.accepts(image().on({31, 64, 1}, {32, 8, 1})));
}

TEST(Coalesce, DeclinesWhatIsCoalescedAlready) {
  const Schedule schedule{.rewrites = {Coalesce}};
  EXPECT_THAT(Rewritten("ramp", image(), schedule).outcome(Coalesce), HasSubstr("no other order or shape"));
  EXPECT_THAT(Rewritten("block_per_row", image().on({512, 1, 1}, {1024, 1, 1}), schedule).outcome(Coalesce),
              HasSubstr("no other order or shape"));
}

} // namespace
} // namespace warpsmith::rewrite::test
