// The rewrites that split and tile a loop nest.
#include "analysis/ir/walk.h"
#include "testsuite/unit/rewrites/rewritten.h"

#include <llvm/ADT/StringRef.h>

namespace warpsmith::rewrite::test {
namespace {

Schedule vectors(std::array<int, 3> tile, bool anyAlignment = false) {
  return {.rewrites = {Coarsen, Vectorize}, .tile = tile, .anyAlignment = anyAlignment};
}

TEST(Comparison, NoticesAWrongValueAndAWrongAddress) {
  const auto withBroken = [](const std::function<ir::Expr(const ir::Expr &)> &change) {
    Rewritten kernel("line_usual", line(), vectors({4, 1, 1}));
    ir::transform(kernel.variant.kernel.body, [&](const ir::Expr &node) {
      return node->op == ir::Op::Load && node->variable->name == "in" ? change(node) : node;
    });
    return kernel.compareOn(line(301));
  };
  const auto atZero = [](const ir::Expr &load) { return withOperands(load, {ir::integer(ir::Type::I32, 0)}); };
  const auto atOne = [](const ir::Expr &load) { return withOperands(load, {ir::integer(ir::Type::I32, 1)}); };
  EXPECT_THAT(withBroken(atZero), HasSubstr("differs"));
  EXPECT_THAT(withBroken(atOne), HasSubstr("misaligned"));
}

TEST(SplitBorder, EveryKindOfBorderLeavesAPlainInterior) {
  for (const std::string &name : kernelsStartingWith("border_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), everything({4, 2, 1}));
    EXPECT_EQ(kernel.outcome(SplitBorder), "");
    EXPECT_THAT(kernel.interior(), HasSubstr("load_wide<"));
    EXPECT_THAT(kernel.interior(), Not(testing::ContainsRegex("min\\(|max\\(|abs\\(|\\?| % |while|  if \\([^t]")));
    EXPECT_EQ(kernel.compareOn(image(32, 8)), kSame);
  }
}

TEST(SplitBorder, SeesThroughAMaskIfTheSizeIsAPowerOfTwo) {
  const Rewritten kernel("wrap_by_mask", image(), everything({4, 2, 1}));
  EXPECT_THAT(kernel.interior(), HasSubstr("load_wide<"));
  EXPECT_EQ(kernel.compareOn(image(32, 8)), kSame);
  EXPECT_FALSE(kernel.accepts(image(48, 8)));
  EXPECT_THAT(Rewritten("wrap_by_mask", image(1000, 500), everything({4, 2, 1})).outcome(SplitBorder),
              StartsWith("declined"));
}

TEST(SplitBorder, AssumesNothingThatOverflowsInTheLauncher) {
  for (int rows = 5; rows < 40; ++rows) {
    const Launch launch = line(rows).with("h", rows);
    const Rewritten kernel("hashes_its_position", launch, {.rewrites = {SplitBorder}});
    EXPECT_THAT(kernel.launcher(), Not(HasSubstr("2654435761"))) << rows;
    EXPECT_EQ(kernel.compareOn(launch), kSame) << rows;
  }
}

TEST(SplitBorder, TheBorderKeepsTheUsersExpressions) {
  const Rewritten kernel("blur", image(), {.rewrites = {SplitBorder}});
  EXPECT_THAT(kernel.variant.threads, ElementsAre(1020, 508));
  EXPECT_THAT(kernel.interior(), Not(HasSubstr("min(")));
  EXPECT_THAT(kernel.border(), HasSubstr("min("));
  EXPECT_EQ(kernel.argument("border_points", image(20, 10)), 20 * 10 - 16 * 6);
}

TEST(SplitBorder, FollowsARadiusThatIsNotSpecialised) {
  const Rewritten kernel("blur", image(), {.rewrites = {SplitBorder}});
  for (const int r : {0, 1, 3}) EXPECT_EQ(kernel.compareOn(image(13, 7).with("r", r)), kSame) << r;
  EXPECT_FALSE(kernel.accepts(image(13, 6).with("r", 3)));
}

TEST(SplitBorder, FindsTheImagesEdgeWhateverTheGrid) {
  const Rewritten kernel("border_test", image(), everything({4, 2, 1}));
  EXPECT_EQ(kernel.compareOn(image(40, 20).on({1, 2, 1}, {30, 7, 1})), kSame);
  EXPECT_EQ(kernel.compareOn(image(20, 7).on({4, 3, 1}, {16, 16, 1})), kSame);
}

TEST(SplitBorder, DeclinesTestsThatAreNoBorder) {
  const Schedule schedule{.rewrites = {SplitBorder}};
  for (const char *name : {"halves", "gather_clamped", "line_usual"})
    EXPECT_THAT(Rewritten(name, line(), schedule).outcome(SplitBorder), HasSubstr("is limited to a border")) << name;
  EXPECT_THAT(Rewritten("blur", image(32, 32).with("r", 20), schedule).outcome(SplitBorder), StartsWith("declined"));
}

TEST(Coarsen, NeighbouringOutputsShareOneWindow) {
  const Rewritten kernel("border_clamp", image(), {.rewrites = {SplitBorder, Unroll, Coarsen}, .tile = {4, 2, 1}});
  EXPECT_EQ(kernel.outcome(Coarsen), "4x2");
  EXPECT_THAT(kernel.interior(), AllOf(HasSubstr("float in_window[24];"), HasSubstr("sum += in_window[")));
  EXPECT_EQ(kernel.compareOn(image(23, 11)), kSame);
  EXPECT_FALSE(kernel.accepts(image(5, 11)));
}

TEST(Coarsen, StreamsALargeWindowRowByRow) {
  const Rewritten kernel("blur", image().with("r", 3), everything({4, 4, 1}));
  EXPECT_THAT(kernel.interior(), AllOf(HasSubstr("dy_pass < 10"), HasSubstr("float in_window[12];")));
  EXPECT_EQ(kernel.compareOn(image(24, 15).with("r", 3)), kSame);
}

TEST(Coarsen, RunsALongLoopOnceForAllLanes) {
  const Rewritten kernel("matrix_product", image(), {.rewrites = {Coarsen}, .tile = {4, 4, 1}});
  EXPECT_THAT(kernel.interior(),
              AllOf(HasSubstr("float sum[16];"), HasSubstr("float a_window[4];"), HasSubstr("float b_window[4];")));
  EXPECT_EQ(kernel.compareOn(image(13, 9).with("n", 5)), kSame);
}

TEST(Coarsen, TakesTheChannelsOfAPixelWhole) {
  const Rewritten kernel("channel_per_thread", flatImage(3 * 1024, 512).with("w", 1024), everything({4, 2, 1}));
  EXPECT_EQ(kernel.outcome(Coarsen), "3x4x2");
  EXPECT_EQ(kernel.compareOn(flatImage(3 * 24, 7).with("w", 24)), kSame);
}

TEST(Coarsen, ShrinksATileThatTheLaunchCannotFill) {
  EXPECT_EQ(Rewritten("ramp", image(1024, 8), {.rewrites = {Coarsen}, .tile = {4, 8, 1}}).outcome(Coarsen), "4x2");
}

TEST(Coarsen, SaysWhyNot) {
  const auto reason = [](const char *name, const Launch &launch, int tile) {
    return Rewritten(name, launch, {.rewrites = {Coarsen}, .tile = {tile, 1, 1}}).outcome(Coarsen);
  };
  EXPECT_THAT(reason("line_usual", line(), 1), HasSubstr("the tile is one point"));
  EXPECT_THAT(reason("line_usual", line(5), 4), HasSubstr("the launch too small"));
  EXPECT_THAT(reason("heavy", line(), 32), HasSubstr("the tile's code would be too large"));
}

TEST(Vectorize, WidensToWhatATileFills) {
  for (const auto &[name, tile, width] : {std::tuple{"line_usual", 2, "8 bytes"},
                                          {"line_usual", 8, "16 bytes"},
                                          {"grey", 4, "4 bytes"},
                                          {"grey", 16, "16 bytes"},
                                          {"invert_pixels", 4, "16 bytes"},
                                          {"moments", 1, "16 bytes"},
                                          {"reverse", 4, "16 bytes"}}) {
    const Rewritten kernel(name, line(), vectors({tile, 1, 1}));
    EXPECT_EQ(kernel.outcome(Vectorize), width) << name;
    EXPECT_EQ(kernel.compareOn(line(300)), kSame) << name;
  }
}

TEST(Vectorize, KnowsWhereTheStepsOfALoopLand) {
  const Launch launch = line(2048).on({1, 1, 1}, {256, 1, 1});
  for (const auto &[name, width] : {std::pair{"strides_by_fours", "16 bytes"}, {"strides_by_twos", "8 bytes"}}) {
    const Rewritten kernel(name, launch, {.rewrites = {Vectorize}});
    EXPECT_EQ(kernel.outcome(Vectorize), width) << name;
    EXPECT_EQ(kernel.compareOn(launch), kSame) << name;
  }
}

TEST(Vectorize, ChecksTheAlignmentOfPointersAndRows) {
  const Rewritten kernel("invert_image", image(), vectors({16, 2, 1}));
  EXPECT_TRUE(kernel.variant.needsAlignedRows);
  EXPECT_EQ(kernel.compareOn(image(48, 7).shifted("in", 32)), kSame);
  EXPECT_FALSE(kernel.accepts(image().shifted("in", 8)));
  EXPECT_FALSE(kernel.accepts(image().shifted("out", 1)));
  EXPECT_FALSE(kernel.accepts(image(1032, 512)));
}

TEST(Vectorize, StartsTilesWhereAShiftedSampleIsAligned) {
  const auto shifted = [](const Launch &launch) { return launch.shifted("in", 4).shifted("out", 4); };
  const Rewritten kernel("line_usual", shifted(line()), vectors({4, 1, 1}));
  EXPECT_EQ(kernel.outcome(Vectorize), "16 bytes");
  EXPECT_EQ(kernel.compareOn(shifted(line(301))), kSame);
  EXPECT_FALSE(kernel.accepts(line()));
}

TEST(Vectorize, TheVariantForOddSizesTakesAnyRowLength) {
  const Rewritten kernel("invert_image", image(), vectors({8, 2, 1}, true));
  EXPECT_FALSE(kernel.variant.needsAlignedRows);
  EXPECT_THAT(kernel.interior(), HasSubstr("load_shifted<"));
  for (const int w : {37, 38, 39, 40}) EXPECT_EQ(kernel.compareOn(image(w, 5).shifted("in", 1)), kSame) << w;
}

TEST(Vectorize, AKernelThatLoadsFirstMayRunInPlace) {
  EXPECT_EQ(Rewritten("line_usual", line(), vectors({4, 1, 1})).compareOn(line(301).pointing("out", "in")), kSame);
}

TEST(Vectorize, MovesALoadPastAStoreOnlyIfTheyAreApart) {
  const Launch overlapping = line().pointing("out", "in");
  EXPECT_FALSE(Rewritten("store_then_load", line(), vectors({4, 1, 1})).accepts(overlapping));
  EXPECT_EQ(Rewritten("store_then_load", overlapping, vectors({4, 1, 1})).compareOn(line(301).pointing("out", "in")),
            kSame);
}

TEST(Vectorize, ALoadUnderAConditionUsesAWindowThatHoldsIt) {
  EXPECT_THAT(Rewritten("image_three_levels", image(), vectors({4, 1, 1})).interior(),
              Not(testing::ContainsRegex("[^&]in\\[")));
}

TEST(Vectorize, AnIndexThatMayWrapKeepsItsAlignment) {
  for (const std::string &name : kernelsStartingWith("wrapping_quads_")) {
    const Rewritten kernel(name, line().with("r", 8), vectors({1, 1, 1}));
    EXPECT_EQ(kernel.outcome(Vectorize), "16 bytes") << name;
    EXPECT_EQ(kernel.compareOn(line(512).with("r", 12)), kSame) << name;
    EXPECT_FALSE(kernel.accepts(line().with("r", 6))) << name;
  }
}

TEST(Vectorize, SaysWhyNot) {
  EXPECT_THAT(Rewritten("line_usual", line(), vectors({1, 1, 1})).outcome(Vectorize),
              HasSubstr("no thread reads or writes adjacent elements"));
  const Rewritten kernel("copy_pairs", line().pointing("out", "in"), vectors({1, 1, 1}));
  EXPECT_THAT(kernel.outcome(Vectorize), HasSubstr("a store to out may change this access to in"));
  EXPECT_THAT(kernel.declinedAt(Vectorize), HasSubstr("in[2 * i + 1]"));
}

TEST(Simd, PacksTwoLanesOfMinimaAndMaxima) {
  for (const char *name : {"window_minimum", "window_maximum_by_if", "plus_shaped_maximum", "image_median"}) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Simd), "");
    EXPECT_THAT(kernel.interior(), testing::ContainsRegex("__v(min|max)u2"));
    EXPECT_EQ(kernel.compareOn(image(32, 6)), kSame);
  }
}

TEST(Simd, SpendsNoOperationOnANeutralStart) {
  for (const auto &[name, starts] :
       {std::pair{"window_minimum", 2}, {"window_maximum_by_if", 2}, {"capped_minimum", 1}, {"raised_maximum", 1}}) {
    const Rewritten kernel(name, image(), everything({4, 1, 1}));
    EXPECT_EQ(llvm::StringRef(kernel.interior()).count(" == 0 ?"), starts) << name;
    EXPECT_EQ(kernel.compareOn(image(32, 6)), kSame) << name;
  }
}

TEST(Simd, DeclinesSumsWideValuesAndSingleLanes) {
  const auto reason = [](const char *name, const Launch &launch, int tile) {
    return Rewritten(name, launch, everything({tile, 1, 1})).outcome(Simd);
  };
  EXPECT_THAT(reason("window_sum", image(), 4), HasSubstr("no tile has a chain"));
  EXPECT_THAT(reason("swap_usual", line(), 4), HasSubstr("no tile has a chain"));
  EXPECT_THAT(reason("swap_bubble", line(), 4), HasSubstr("no tile has a chain"));
  EXPECT_THAT(reason("window_minimum", image(), 1), HasSubstr("no tile has a chain"));
}

TEST(AllRewrites, KeepTheResultsOfEverydayKernels) {
  for (const std::string &name : kernelsStartingWith("image_")) {
    SCOPED_TRACE(name);
    Schedule schedule = everything({4, 2, 1});
    const Rewritten aligned(name, image(), schedule);
    EXPECT_THAT(aligned.outcome(Coarsen), StartsWith("4"));
    EXPECT_EQ(aligned.compareOn(image(32, 12)), kSame);
    schedule.anyAlignment = true;
    EXPECT_EQ(Rewritten(name, image(), schedule).compareOn(image(43, 9)), kSame);
  }
}

TEST(Vectorize, PartsOfOneAllocationGetAVariantForAnyStart) {
  const Launch sliced = line().pointing("out", "in", 4 << 20), odd = line(603).pointing("out", "in", 4 * 603);
  EXPECT_FALSE(Rewritten("line_usual", line().shifted("in", 4096), vectors({4, 1, 1})).variant.needsAlignedRows);
  const Rewritten aligned("line_usual", sliced, vectors({4, 1, 1}));
  EXPECT_TRUE(aligned.variant.needsAlignedRows);
  EXPECT_FALSE(aligned.accepts(odd));
  EXPECT_EQ(Rewritten("line_usual", sliced, vectors({4, 1, 1}, true)).compareOn(odd), kSame);
}

TEST(AllRewrites, KeepTheResultsOfSpellingsThatSomeCannotSeeThrough) {
  for (const auto &[prefix, sample, launch] : {std::tuple{"rough_line_", line(), line(603)},
                                               {"rough_radius_", line(), line(203)},
                                               {"unsorted_", line(), line(203)},
                                               {"rough_stride_", line(), line(700).on({2, 1, 1}, {256, 1, 1})},
                                               {"rough_border_", image(), image(32, 8)},
                                               {"rough_window_", image(), image(32, 8)}})
    for (const std::string &name : kernelsStartingWith(prefix))
      EXPECT_EQ(Rewritten(name, sample, everything({4, 2, 1})).compareOn(launch), kSame) << name;
}

} // namespace
} // namespace warpsmith::rewrite::test
