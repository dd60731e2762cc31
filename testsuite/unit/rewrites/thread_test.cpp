// The rewrites that change what one thread does, and need no loop nest.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

TEST(Specialize, FixesARadiusInEverySpellingOfItsLoop) {
  for (const std::string &name : kernelsStartingWith("radius_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Specialize), "r=2");
    EXPECT_THAT(kernel.interior(), HasSubstr("sum += in_window["));
    EXPECT_EQ(kernel.compareOn(line(203)), kSame);
    EXPECT_FALSE(kernel.accepts(line().with("r", 3)));
  }
}

TEST(Specialize, FixesAChannelCountButNoRowLength) {
  const Schedule schedule{.rewrites = {Specialize}};
  const Rewritten kernel("first_channel", line(), schedule);
  EXPECT_EQ(kernel.outcome(Specialize), "c=3");
  EXPECT_THAT(kernel.code(), HasSubstr("in[i * 3]"));
  EXPECT_THAT(kernel.launcher(), HasSubstr("c != 3"));
  EXPECT_FALSE(kernel.accepts(line().with("c", 4)));
  EXPECT_THAT(Rewritten("first_channel", line().with("c", 100), schedule).outcome(Specialize), StartsWith("declined"));
}

TEST(Specialize, LeavesSizesVariableEvenIfSmall) {
  const Schedule schedule{.rewrites = {Specialize}};
  EXPECT_EQ(Rewritten("blur", image(16, 16), schedule).outcome(Specialize), "r=2");
  EXPECT_THAT(Rewritten("radius_centred", line().with("r", 1000), schedule).outcome(Specialize),
              HasSubstr("no small argument with a known value"));
}

TEST(Specialize, MakesNoShiftByAWholeWidth) {
  const auto outcome = [](const std::string &name, int64_t bits) {
    return Rewritten(name, line().with("r", bits), {.rewrites = {Specialize}}).outcome(Specialize);
  };
  for (const std::string &name : kernelsStartingWith("shifted_by_")) {
    EXPECT_EQ(outcome(name, 12), "r=12") << name;
    EXPECT_THAT(outcome(name, 32), HasSubstr("whole width")) << name;
  }
  EXPECT_EQ(outcome("shifted_if_short", 32), "r=32");
}

TEST(Specialize, IgnoresAValueThatIsGuessedOrKeepsChanging) {
  const ir::Kernel &kernel = kernelNamed("radius_centred");
  for (const auto doubtful : {&ir::Sample::guessed, &ir::Sample::changing}) {
    ir::Sample sample = sampleOf(kernel, line());
    sample.*doubtful = {kernel.parameters.back()};
    EXPECT_TRUE(applySchedule(kernel, sample, {.rewrites = {Specialize}}).declined.contains(Specialize));
  }
}

TEST(Specialize, MergesPointersThatAreEqual) {
  const Rewritten kernel("line_usual", line().pointing("in", "out"), {.rewrites = {Specialize}});
  EXPECT_EQ(kernel.outcome(Specialize), "in=out");
  EXPECT_EQ(kernel.compareOn(line(300).pointing("in", "out")), kSame);
  EXPECT_FALSE(kernel.accepts(line()));
}

TEST(Specialize, FixesTheBlockOfThreadsThatCooperate) {
  const Rewritten kernel("tree_sum", line(), {.rewrites = {Specialize}});
  EXPECT_EQ(kernel.outcome(Specialize), "blockDim.x=256");
  EXPECT_THAT(kernel.code(), Not(HasSubstr("blockDim")));
  EXPECT_FALSE(kernel.accepts(line().on({64, 1, 1}, {128, 1, 1})));
}

TEST(Constant, SharesAnArrayThatIsOnlyRead) {
  for (const std::string &name : kernelsStartingWith("table_")) {
    const Rewritten kernel(name, line(), {.rewrites = {Constant}});
    EXPECT_EQ(kernel.outcome(Constant), "weights") << name;
    EXPECT_THAT(kernel.code(), testing::ContainsRegex("static const (int|float) weights\\[4\\] = \\{1")) << name;
  }
}

TEST(Constant, DeclinesAnArrayThatChangesOrHoldsAnArgument) {
  for (const char *name : {"written_table", "argument_table", "line_usual"})
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Constant}}).outcome(Constant), HasSubstr("no array of constants"))
        << name;
}

TEST(Select, TurnsEverySpellingOfASwapIntoMinimumAndMaximum) {
  std::vector<std::string> names = kernelsStartingWith("swap_");
  std::ranges::copy(kernelsStartingWith("single_swap_"), std::back_inserter(names));
  names.emplace_back("order_two");
  for (const std::string &name : names) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), {.rewrites = {Select}});
    EXPECT_EQ(kernel.outcome(Select), name.starts_with("swap_") ? "network for 1 of 3" : "");
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr("min("), HasSubstr("max("), Not(HasSubstr("if (v["))));
    EXPECT_EQ(kernel.compareOn(line(200)), kSame);
  }
}

TEST(Select, DeclinesDoublesAndBranchesThatDoAnythingElse) {
  for (const std::string &name : kernelsStartingWith("unswapped_"))
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Select}}).outcome(Select), HasSubstr("no branch swaps")) << name;
}

TEST(Promote, KeepsEverySpellingOfAnAccumulatorInARegister) {
  for (const std::string &name : kernelsStartingWith("accumulate_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), {.rewrites = {Promote, BlockSize}});
    EXPECT_EQ(kernel.outcome(Promote), "out");
    EXPECT_THAT(kernel.code(), HasSubstr("] = out_value"));
    EXPECT_EQ(kernel.compareOn(image(9, 5).with("n", 7)), kSame);
    EXPECT_FALSE(kernel.accepts(image().pointing("out", "a")));
    EXPECT_FALSE(kernel.accepts(image().pointing("out", "b")));
  }
}

TEST(Promote, SendsALoopsAtomicsOnOneAddressOnce) {
  for (const std::string &name : kernelsStartingWith("repeated_")) {
    for (const Schedule &schedule : {Schedule{.rewrites = {Promote}}, everything({2, 1, 1})}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, line(), schedule);
      EXPECT_EQ(kernel.outcome(Promote), "atomics on out");
      EXPECT_EQ(kernel.compareOn(line(701)), kSame);
      EXPECT_FALSE(kernel.accepts(line().pointing("out", "in")));
    }
  }
}

TEST(Promote, SaysWhyAtomicsStay) {
  const auto outcomeOf = [](const std::string &name, const Launch &launch = line()) {
    return Rewritten(name, launch, {.rewrites = {Promote}}).outcome(Promote);
  };
  EXPECT_THAT(outcomeOf("moving_atomics"), StartsWith("declined"));
  EXPECT_THAT(outcomeOf("ticketed_trips"), HasSubstr("an atomic's result"));
  EXPECT_THAT(outcomeOf("mixed_trips"), HasSubstr("uses it otherwise"));
  EXPECT_THAT(outcomeOf("fenced_trips"), HasSubstr("may wait"));
  EXPECT_THAT(outcomeOf("float_trips"), HasSubstr("have an order"));
  EXPECT_THAT(outcomeOf("repeated_sum", line().pointing("out", "in")), HasSubstr("may overlap in"));
}

TEST(Promote, ChecksTheBytesThatTheLaunchReaches) {
  const Rewritten kernel("accumulate_usual", image(), {.rewrites = {Promote, BlockSize}});
  const int64_t bytesOfA = 512 * 1024 * 4;
  EXPECT_TRUE(kernel.accepts(image().pointing("out", "a", bytesOfA)));
  EXPECT_FALSE(kernel.accepts(image().pointing("out", "a", bytesOfA - 4)));
  EXPECT_TRUE(kernel.accepts(image().pointing("a", "b")));
}

TEST(Promote, AddsNoStoreThatTheOriginalWouldNotMake) {
  const Schedule schedule{.rewrites = {Promote, BlockSize}};
  EXPECT_FALSE(Rewritten("accumulate_usual", image(), schedule).accepts(image().with("n", 0)));
  EXPECT_EQ(Rewritten("accumulate_cleared", image(), schedule).compareOn(image(9, 5).with("n", 0)), kSame);
}

TEST(Promote, SaysWhyAnElementStaysInMemory) {
  const Schedule schedule{.rewrites = {Promote, BlockSize}};
  const auto reason = [&](const char *name) { return Rewritten(name, image(), schedule).outcome(Promote); };
  EXPECT_THAT(reason("stays_conditional"), HasSubstr("it is not stored on every path"));
  EXPECT_THAT(reason("stays_moving"), HasSubstr("its index changes between updates"));
  EXPECT_THAT(reason("stays_synchronised"), HasSubstr("a barrier, an atomic or a break"));
  EXPECT_THAT(reason("stays_atomic"), HasSubstr("a barrier, an atomic or a break"));
  EXPECT_THAT(reason("matrix_product"), HasSubstr("no element of memory is updated repeatedly"));
  EXPECT_THAT(Rewritten("accumulate_usual", image().pointing("out", "b"), schedule).outcome(Promote),
              HasSubstr("out stays in memory: it may overlap b"));
  EXPECT_THAT(Rewritten("stays_moving", image(), schedule).declinedAt(Promote), HasSubstr("for (int k"));
}

TEST(Promote, UnrollsTheLoopsThatIndexASmallArray) {
  const Schedule schedule{.rewrites = {Promote}};
  const Rewritten kernel("swap_bubble", line(), schedule);
  EXPECT_EQ(kernel.outcome(Promote), "v");
  EXPECT_THAT(kernel.code(), testing::ContainsRegex("#pragma unroll\n +for \\(int b"));
  for (const char *name : {"counts_by_value", "large_array"})
    EXPECT_THAT(Rewritten(name, line(), schedule).outcome(Promote), HasSubstr("is large, or indexed by values"))
        << name;
}

TEST(Unroll, UnrollsAShortLoopWhole) {
  const Rewritten kernel("radius_centred", line(), {.rewrites = {Specialize, Unroll}});
  EXPECT_EQ(kernel.outcome(Unroll), "");
  EXPECT_THAT(kernel.code(), testing::ContainsRegex("#pragma unroll\n +for \\(int k = -2; k < 3"));
}

TEST(Unroll, CutsALongLoopIntoStripsForAnyNumberOfTrips) {
  for (const char *name : {"row_sum", "radius_centred", "radius_unsigned", "radius_down"}) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), {.rewrites = {Unroll}, .unroll = 8});
    EXPECT_EQ(kernel.outcome(Unroll), "8");
    EXPECT_TRUE(kernel.variant.findings.contains(Finding::LongLoop));
    for (const int r : {0, 3, 8, 13}) EXPECT_EQ(kernel.compareOn(line(20).with("r", r)), kSame) << r;
  }
}

TEST(Unroll, CutsALoopOfAnyStepIntoStripsOnlyToLoadAhead) {
  for (const char *name : {"strided_by_argument", "strided_by_block", "strided_by_three"}) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), {.rewrites = {Unroll}, .unroll = 4, .loadsAhead = true});
    EXPECT_EQ(kernel.outcome(Unroll), "4 ahead");
    EXPECT_THAT(kernel.code(), testing::ContainsRegex("__launch_bounds__\\([0-9]+, 1\\)"));
    for (const int r : {1, 3, 8, 30}) EXPECT_EQ(kernel.compareOn(line(50).with("r", r)), kSame) << r;
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Unroll}}).outcome(Unroll), HasSubstr("no counted loop"));
  }
}

TEST(Unroll, StripsOfANegativeCountAreEmpty) {
  for (const char *name : {"row_sum", "radius_centred"})
    EXPECT_EQ(Rewritten(name, line(), {.rewrites = {Unroll}}).compareOn(line(20).with("r", -9)), kSame) << name;
}

TEST(Unroll, WritesOutALoopThatComputesItsOffsets) {
  for (const char *name : {"border_one_loop", "border_own_counters", "border_offset_table"})
    EXPECT_THAT(Rewritten(name, image(), {.rewrites = {Constant, Unroll}}).code(), Not(HasSubstr("for ("))) << name;
}

TEST(Unroll, WritesOutAWindowThatSkipsTaps) {
  for (const char *name : {"image_life", "image_dilate_disc"})
    EXPECT_THAT(Rewritten(name, image(), {.rewrites = {Specialize, Unroll}}).code(), Not(HasSubstr("for ("))) << name;
}

TEST(Unroll, DeclinesUncountedLoopsAndRespectsAPragma) {
  for (const char *name : {"chases", "kept_rolled", "line_usual", "taps_around_a_search"})
    EXPECT_THAT(Rewritten(name, line().with("w", 1), {.rewrites = {Unroll}}).outcome(Unroll),
                HasSubstr("no counted loop"))
        << name;
}

TEST(Separate, TakesIntegerReductionsRowByRow) {
  for (const std::string &name : kernelsStartingWith("window_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), {.rewrites = {Unroll, Separate}});
    EXPECT_EQ(kernel.outcome(Separate), "total");
    EXPECT_THAT(kernel.code(), HasSubstr("total_row"));
    EXPECT_EQ(kernel.compareOn(image(17, 9)), kSame);
  }
}

TEST(Separate, SumsSmallWholeFloatsAsInts) {
  for (const std::string &name : kernelsStartingWith("whole_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), {.rewrites = {Unroll, Separate}});
    EXPECT_THAT(kernel.outcome(Separate), StartsWith("total as int"));
    EXPECT_EQ(kernel.compareOn(image(17, 9)), kSame);
  }
}

TEST(Separate, SlidesLongSumsFromLaneToLane) {
  for (const bool slides : {true, false}) {
    for (const std::string &name : kernelsStartingWith(slides ? "sliding_" : "unslid_")) {
      for (const std::array<int, 3> tile : {std::array{4, 1, 1}, {8, 2, 1}}) {
        const Rewritten kernel(name, image(), everything(tile));
        EXPECT_EQ(kernel.outcome(Separate).ends_with("sliding"), slides) << name << ": " << kernel.outcome(Separate);
        EXPECT_EQ(kernel.compareOn(image(48, 7)), kSame) << name;
      }
    }
  }
  EXPECT_THAT(Rewritten("window_sum", image(), everything({4, 1, 1})).outcome(Separate), Not(HasSubstr("sliding")));
}

TEST(Separate, DeclinesWhereTheOrderMatters) {
  for (const std::string &name : kernelsStartingWith("ordered_"))
    EXPECT_THAT(Rewritten(name, image(), {.rewrites = {Unroll, Separate}}).outcome(Separate),
                HasSubstr("no integer sum, minimum or maximum"))
        << name;
}

TEST(ReadOnly, MarksInputsThatNoStoreReaches) {
  const Rewritten kernel("matrix_product", image(), {.rewrites = {ReadOnly, BlockSize}});
  EXPECT_EQ(kernel.outcome(ReadOnly), "a b");
  EXPECT_THAT(kernel.code(), HasSubstr("const float *__restrict__ a, const float *__restrict__ b, float *out"));
  EXPECT_TRUE(kernel.accepts(image().pointing("a", "b")));
  EXPECT_TRUE(kernel.accepts(image().pointing("out", "b", 1 << 30)));
  EXPECT_FALSE(kernel.accepts(image().pointing("out", "b", 4096)));
}

TEST(ReadOnly, ComparesWholeAllocationsIfAnIndexIsData) {
  const Rewritten kernel("scatter", line(), {.rewrites = {ReadOnly, BlockSize}});
  EXPECT_THAT(kernel.launcher(), HasSubstr("!warpsmith::separate_allocations(in, out)"));
  EXPECT_TRUE(kernel.accepts(line()));
  EXPECT_FALSE(kernel.accepts(line().pointing("out", "in", 1 << 30)));
}

TEST(ReadOnly, TheUsersOwnPromiseIsKept) {
  const Rewritten kernel("restricted", line(), {.rewrites = {ReadOnly}});
  EXPECT_THAT(kernel.outcome(ReadOnly), HasSubstr("is __restrict__ already"));
  EXPECT_THAT(kernel.code(), HasSubstr("const float *__restrict__ in"));
}

TEST(ReadOnly, SaysWhyNot) {
  const auto reason = [](const char *name, const Launch &launch) {
    return Rewritten(name, launch, {.rewrites = {ReadOnly}}).outcome(ReadOnly);
  };
  EXPECT_EQ(reason("line_usual", line().pointing("out", "in")), "declined: in may overlap out");
  EXPECT_EQ(reason("sets_global", line()), "declined: in may overlap total");
  EXPECT_THAT(reason("trips_in_place", line()), HasSubstr("every buffer is written"));
  EXPECT_EQ(reason("compares_pointers", line()), "bias");
}

} // namespace
} // namespace warpsmith::rewrite::test
