// The rewrites that remove instructions. Random inputs are whole numbers from -100 to 155, zero included.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

constexpr double kTolerance = 1e-5;

Schedule fast(RewriteSet rewrites) { return {.rewrites = std::move(rewrites), .numerics = Numerics::Fast}; }

TEST(Intrinsics, KeepWithinTheToleranceAndKeepNansWhereTheyWere) {
  for (const std::string &name : kernelsStartingWith("quick_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), fast({Intrinsics}));
    EXPECT_TRUE(kernel.variant.applied.contains(Intrinsics));
    EXPECT_EQ(kernel.compareOn(line(700), kTolerance), kSame);
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Intrinsics}}).outcome(Intrinsics),
                HasSubstr("needs --numerics fast"));
  }
}

TEST(Intrinsics, ChooseTheFormByTheCall) {
  const auto code = [](const char *name) { return Rewritten(name, line(), fast({Intrinsics})).code(); };
  EXPECT_THAT(code("quick_square"), Not(HasSubstr("pow")));
  EXPECT_THAT(code("quick_cubed_root"), AllOf(HasSubstr("rsqrtf"), Not(HasSubstr(" sqrtf")), Not(HasSubstr(" / "))));
  EXPECT_THAT(code("quick_sine"), HasSubstr("fabsf(v) < 32.0f ? __sinf(v) : sinf(v)"));
  EXPECT_THAT(code("quick_exponentials"), HasSubstr("__expf(near_exponent + far_exponent)"));
  EXPECT_THAT(code("rising_exponentials"), HasSubstr("__expf(v) * __expf(-v)"));
}

TEST(Intrinsics, LeaveAValueThatReachesAnAddress) {
  EXPECT_THAT(Rewritten("steered_by_exp", line(), fast({Intrinsics})).outcome(Intrinsics),
              HasSubstr("no maths function"));
}

TEST(Intrinsics, MakeOnlyTheApproximationsThatTheScheduleNames) {
  Schedule schedule = fast({Intrinsics});
  const auto all = Rewritten("two_approximations", line(), schedule).variant.approximations;
  ASSERT_EQ(all.size(), 2);
  EXPECT_THAT(all.rbegin()->first, StartsWith("powf(x, 2) at line "));
  schedule.approximations = {{all.rbegin()->first}};
  EXPECT_THAT(Rewritten("two_approximations", line(), schedule).code(),
              AllOf(HasSubstr(" expf("), Not(HasSubstr("powf"))));
  schedule.approximations.emplace();
  EXPECT_THAT(Rewritten("two_approximations", line(), schedule).outcome(Intrinsics), HasSubstr("misses the tolerance"));
}

TEST(Demote, TakesAccidentalDoublesToFloat) {
  for (const std::string &name : kernelsStartingWith("demoted_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), fast({Demote}));
    EXPECT_EQ(kernel.outcome(Demote), "double");
    EXPECT_FALSE(
        ir::anyNode(kernel.variant.kernel.body, [](const ir::Expr &node) { return node->type == ir::Type::F64; }));
    EXPECT_EQ(kernel.compareOn(line(700), kTolerance), kSame);
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Demote}}).outcome(Demote), HasSubstr("needs --numerics fast"));
  }
}

TEST(Demote, KeepsDoublesThatAreMeantOrNeeded) {
  for (const std::string &name : kernelsStartingWith("undemoted_"))
    EXPECT_THAT(Rewritten(name, line(), fast({Demote})).outcome(Demote), HasSubstr("by accident")) << name;
}

TEST(Strength, MultipliesByAReciprocalUnderFast) {
  for (const std::string &name : kernelsStartingWith("reciprocal_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), fast({Strength}));
    EXPECT_EQ(kernel.outcome(Strength), "reciprocal");
    EXPECT_EQ(kernel.compareOn(line(700), kTolerance), kSame);
  }
}

TEST(Strength, DividesIntegersExactly) {
  for (const std::string &name : kernelsStartingWith("divided_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), {.rewrites = {Strength}});
    EXPECT_THAT(kernel.code(), AllOf(Not(HasSubstr(" / ")), Not(HasSubstr(" % "))));
    for (const int64_t divisor : {1, 2, 7, 641, 65537, (1 << 30) - 6})
      EXPECT_EQ(kernel.compareOn(line(700).with("r", divisor)), kSame) << divisor;
  }
  const Rewritten kernel("divided_signed", line(), {.rewrites = {Strength}});
  for (const int64_t divisor : {0, -3, 1 << 30}) EXPECT_FALSE(kernel.accepts(line().with("r", divisor))) << divisor;
}

TEST(Strength, KeepsNestedDivisionsShort) {
  for (const char *name : {"divided_nested", "guarded_nested"}) {
    const Rewritten kernel(name, line(), {.rewrites = {Strength}});
    EXPECT_LT(kernel.code().size(), 5000) << name;
    EXPECT_EQ(kernel.compareOn(line(700)), kSame) << name;
  }
}

TEST(Strength, TakesTheSineAndCosineOfOneAngleTogether) {
  for (const std::string &name : kernelsStartingWith("one_angle_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), {.rewrites = {Strength}});
    EXPECT_EQ(kernel.outcome(Strength), "sincos");
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr(", &sine, &cosine);"), Not(HasSubstr("paired_"))));
    EXPECT_EQ(kernel.compareOn(line(700)), kSame);
  }
  const Rewritten written("written_sincos", line(), {.rewrites = {Strength}});
  EXPECT_THAT(written.outcome(Strength), StartsWith("declined"));
  EXPECT_THAT(written.code(), AllOf(HasSubstr("sincosf(v, &sine, &cosine);"), Not(HasSubstr("paired_"))));
}

TEST(Strength, PairsNoAnglesThatMayDifferOrMayNotBeRead) {
  for (const std::string &name : kernelsStartingWith("two_angles_"))
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Strength}}).outcome(Strength), StartsWith("declined")) << name;
}

TEST(Strength, DividesFloatsExactlyByACorrectedReciprocal) {
  std::vector<float> inputs{0.F, -0.F, 1e-45F, -1e-39F, 2e-30F, 1.5e19F, 3e38F, -3e38F, INFINITY, -INFINITY};
  for (int i = 0; i < 690; ++i) inputs.push_back(static_cast<float>(i - 345) / 173);
  for (const std::string form : {"whole", "any", "negative"}) {
    for (const std::string &name : kernelsStartingWith("corrected_" + form)) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, line(), {.rewrites = {Strength}});
      EXPECT_EQ(kernel.outcome(Strength), "corrected reciprocal");
      EXPECT_THAT(kernel.code(), HasSubstr("divide_" + form));
      // A denormal tolerance lets NaNs differ in sign, as they do on a CPU, and nothing else.
      EXPECT_EQ(kernel.compareOn(line(700).holding("in", inputs), 1e-300), kSame);
    }
  }
  const Rewritten kernel("corrected_negative", line(), {.rewrites = {Strength}});
  for (const int64_t factor : {0, -3}) EXPECT_FALSE(kernel.accepts(line().with("r", factor))) << factor;
}

TEST(Strength, LeavesAFloatDivisionThatCouldChange) {
  for (const std::string &name : kernelsStartingWith("uncorrected_"))
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Strength}}).outcome(Strength), StartsWith("declined")) << name;
  ir::Kernel approximate = kernelNamed("corrected_any");
  approximate.dividesExactly = false;
  EXPECT_FALSE(
      applySchedule(approximate, sampleOf(approximate, line()), {.rewrites = {Strength}}).applied.contains(Strength));
}

TEST(Strength, SharesAReciprocalAmongDivisionsOfDoubles) {
  for (const std::string &name : kernelsStartingWith("one_divisor_")) {
    const Rewritten kernel(name, line(), {.rewrites = {Strength}});
    EXPECT_EQ(kernel.outcome(Strength), "shared reciprocal") << name;
    EXPECT_EQ(kernel.compareOn(line(700)), kSame) << name;
  }
  for (const std::string &name : kernelsStartingWith("own_divisor_"))
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Strength}}).code(), Not(HasSubstr("divide_doubles"))) << name;
}

TEST(Strength, ShortensWholePowersAndSaturations) {
  std::vector<float> inputs{-0.F, 1e-45F, 3e38F, -3e38F, INFINITY, -INFINITY, NAN};
  for (int i = 0; i < 693; ++i) inputs.push_back(static_cast<float>(i - 345) / 173);
  for (const auto &[stem, outcome] : {std::pair{"power_of_order_", "whole power"}, {"saturated_", "saturation"}}) {
    for (const std::string &name : kernelsStartingWith(stem)) {
      const Rewritten kernel(name, line(), {.rewrites = {Strength}});
      EXPECT_EQ(kernel.outcome(Strength), outcome) << name;
      EXPECT_EQ(kernel.compareOn(line(700).holding("in", inputs), 1e-300), kSame) << name;
    }
  }
}

TEST(Strength, LeavesOtherPowersAndClamps) {
  for (const char *stem : {"other_power_", "unsaturated_"})
    for (const std::string &name : kernelsStartingWith(stem))
      EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Strength}}).outcome(Strength), StartsWith("declined")) << name;
  ir::Kernel approximate = kernelNamed("power_of_order_square");
  approximate.dividesExactly = false;
  EXPECT_FALSE(
      applySchedule(approximate, sampleOf(approximate, line()), {.rewrites = {Strength}}).applied.contains(Strength));
}

TEST(Strength, TakesAMeanOfBytesInOneProduct) {
  for (const std::string &name : kernelsStartingWith("paired_")) {
    const Rewritten kernel(name, line(), {.rewrites = {Strength}});
    EXPECT_EQ(kernel.outcome(Strength), "mean of red + mean of blue") << name;
    EXPECT_EQ(kernel.compareOn(line(700)), kSame) << name;
  }
  for (const char *name : {"wide_means", "unpaired_signed", "unpaired_unknown_length"})
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Strength}}).outcome(Strength), StartsWith("declined")) << name;
}

TEST(Strength, GathersAWideTotalIn32Bits) {
  const Schedule schedule{.rewrites = {Unroll, Strength}};
  for (const std::string &name : kernelsStartingWith("narrowed_")) {
    const Rewritten kernel(name, line(), schedule);
    EXPECT_EQ(kernel.outcome(Strength), "32-bit partial results") << name;
    EXPECT_EQ(kernel.compareOn(line(700)), kSame) << name;
  }
  for (const std::string &name : kernelsStartingWith("unnarrowed_"))
    EXPECT_THAT(Rewritten(name, line(), schedule).outcome(Strength), StartsWith("declined")) << name;
}

TEST(Strength, NarrowsAWideArgument) {
  const Rewritten kernel("wide_stride", image(), {.rewrites = {Strength}});
  EXPECT_EQ(kernel.outcome(Strength), "32-bit w");
  EXPECT_EQ(kernel.compareOn(image(45, 11)), kSame);
  EXPECT_FALSE(kernel.accepts(image().with("w", int64_t{1} << 32)));
}

TEST(Strength, LeavesALargeNumberOverData) {
  EXPECT_THAT(Rewritten("undivided_large", line(), {.rewrites = {Strength}}).outcome(Strength),
              HasSubstr("no division is by"));
}

const Schedule kHoist{.rewrites = {Hoist, BlockSize}};

TEST(Hoist, ComputesOnceABlockWhatAllThreadsWould) {
  for (const std::string &name : kernelsStartingWith("hoisted_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), kHoist);
    EXPECT_EQ(kernel.outcome(Hoist), name == "hoisted_weights" ? "12 per block" : "1 per block");
    const std::string code = kernel.code();
    EXPECT_THAT(code.substr(code.find("__syncthreads")), Not(testing::ContainsRegex("exp|cos")));
    EXPECT_EQ(kernel.compareOn(line(700)), kSame);
  }
}

TEST(Hoist, LoadsOnceWhatEveryTripWould) {
  const Rewritten kernel("invariant_load", line(), kHoist);
  EXPECT_EQ(kernel.outcome(Hoist), "in");
  for (const int64_t trips : {0, 3}) EXPECT_EQ(kernel.compareOn(line(700).with("r", trips)), kSame);
  EXPECT_FALSE(kernel.accepts(line().pointing("out", "in")));
}

TEST(Hoist, SaysWhyNot) {
  EXPECT_THAT(Rewritten("constant_root", line(), kHoist).outcome(Hoist), HasSubstr("no costly value"));
  EXPECT_THAT(Rewritten("varying_exp", line(), kHoist).outcome(Hoist), HasSubstr("no costly value"));
  EXPECT_THAT(Rewritten("invariant_load", line().pointing("out", "in"), kHoist).outcome(Hoist), HasSubstr("no load"));
}

TEST(Branches, BecomeSelectsIfBothSidesMayAlwaysRun) {
  for (const std::string &name : kernelsStartingWith("chosen_")) {
    const Rewritten kernel(name, line(), {.rewrites = {Select}});
    EXPECT_EQ(kernel.outcome(Select), "branches") << name;
    EXPECT_EQ(kernel.compareOn(line(700)), kSame) << name;
  }
  for (const std::string &name : kernelsStartingWith("unchosen_"))
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Select}}).outcome(Select), StartsWith("declined")) << name;
}

TEST(ByteProducts, TakeFourTripsAtATime) {
  for (const int width : {1, 2}) {
    for (const std::string &name : kernelsStartingWith("bytes_")) {
      const Rewritten kernel(name, line(), everything({width, 1, 1}));
      EXPECT_EQ(kernel.outcome(Simd), "dp4a") << name;
      EXPECT_EQ(kernel.compareOn(line(301)), kSame) << name;
    }
  }
  for (const std::string &name : kernelsStartingWith("unpacked_"))
    EXPECT_THAT(Rewritten(name, line(), everything({1, 1, 1})).outcome(Simd), StartsWith("declined")) << name;
}

TEST(ByteComparisons, TakeFourPairsAtATime) {
  for (const std::string &name : kernelsStartingWith("compared_")) {
    for (const int width : {1, 2}) {
      const Rewritten kernel(name, line(), everything({width, 1, 1}));
      EXPECT_THAT(kernel.outcome(Simd), HasSubstr("comparisons")) << name;
      EXPECT_THAT(kernel.code(), HasSubstr(", true>(")) << name;
      EXPECT_EQ(kernel.compareOn(line(1301)), kSame) << name;
    }
  }
  for (const std::string &name : kernelsStartingWith("uncompared_")) {
    const Rewritten kernel(name, line(), everything({1, 1, 1}));
    EXPECT_THAT(kernel.outcome(Simd), Not(HasSubstr("comparisons"))) << name;
    EXPECT_EQ(kernel.compareOn(line(1301)), kSame) << name;
  }
}

TEST(PairedSums, ShareARegister) {
  for (const std::string &name : kernelsStartingWith("paired_")) {
    for (const Schedule &schedule : {Schedule{.rewrites = {Simd}}, everything({2, 1, 1})}) {
      const Rewritten kernel(name, line(), schedule);
      EXPECT_EQ(kernel.outcome(Simd), "red with blue") << name;
      EXPECT_EQ(kernel.compareOn(line(301)), kSame) << name;
    }
  }
  for (const std::string &name : kernelsStartingWith("unpaired_"))
    EXPECT_THAT(Rewritten(name, line(), {.rewrites = {Simd}}).outcome(Simd), StartsWith("declined")) << name;
}

TEST(RankOne, SeparatesAMaskThatHasItAndNoOther) {
  std::vector<float> separable;
  for (const float row : {1.F, 4.F, 6.F, -3.F, 0.F})
    for (const float column : {0.1F, 0.2F, 0.7F, 0.3F, 0.9F}) separable.push_back(row * column);
  Schedule schedule = everything({4, 2, 1});
  schedule.numerics = Numerics::Reorder;
  for (const std::string &name : kernelsStartingWith("masked_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), schedule);
    EXPECT_EQ(kernel.outcome(Separate), "mask");
    const Launch launch = image(48, 19).holding("mask", separable);
    EXPECT_EQ(kernel.compareOn(launch, kTolerance), kSame);
    EXPECT_NE(kernel.compareOn(launch), kSame) << "the separated sum never ran";
    EXPECT_EQ(kernel.compareOn(image(48, 19)), kSame);
    EXPECT_THAT(Rewritten(name, image(), everything({4, 2, 1})).outcome(Separate),
                HasSubstr("needs --numerics reorder"));
  }
  EXPECT_THAT(Rewritten("mask_per_pixel", image(), schedule).outcome(Separate), StartsWith("declined"));
}

} // namespace
} // namespace warpsmith::rewrite::test
