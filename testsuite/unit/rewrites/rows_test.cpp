// stage-rows, and atomics that are written as loops.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kStagedRows{.rewrites = {StageRows, BlockSize}, .unroll = 8, .block = {64, 1, 1}};

Launch walking(int64_t rows = 4096, int64_t length = 100) { return line(rows).with("w", length); }

TEST(StageRows, KeepsEachThreadsOrderOnRowsOfAnyLength) {
  for (const std::string &name : kernelsStartingWith("walked_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, walking(), kStagedRows);
    EXPECT_THAT(kernel.outcome(StageRows), AllOf(StartsWith("in "), HasSubstr("by 8")));
    for (const int64_t length : {1, 8, 21}) EXPECT_EQ(kernel.compareOn(walking(101, length)), kSame) << length;
  }
}

TEST(StageRows, KeepsTwoStreamsOfOneRangeInPairs) {
  EXPECT_THAT(Rewritten("walked_sparse", walking(), kStagedRows).code(), HasSubstr("row_pairs["));
}

TEST(StageRows, StagesStoresOnlyApartFromWhatIsRead) {
  const Rewritten kernel("walked_scan", walking(), kStagedRows);
  EXPECT_EQ(kernel.outcome(StageRows), "in out by 8");
  EXPECT_FALSE(kernel.accepts(walking().pointing("out", "in", 4)));
}

TEST(StageRows, SaysWhyNot) {
  const auto reason = [](const std::string &name, const Launch &launch, const Schedule &schedule = kStagedRows) {
    return Rewritten(name, launch, schedule).outcome(StageRows);
  };
  for (const std::string &name : kernelsStartingWith("unwalked_"))
    EXPECT_THAT(reason(name, walking()), HasSubstr("no thread walks a row")) << name;
  EXPECT_THAT(reason("walked_even", walking(4096, 5)), HasSubstr("no thread walks a row"));
  EXPECT_THAT(reason("walked_scan", walking().pointing("out", "in", 4)), HasSubstr("no thread walks a row"));
  Schedule schedule = kStagedRows;
  schedule.block = {48, 1, 1};
  EXPECT_THAT(reason("walked_even", walking(), schedule), HasSubstr("not whole warps"));
  schedule.block = {1024, 1, 1}, schedule.unroll = 32;
  EXPECT_THAT(reason("walked_even", walking(), schedule), HasSubstr("do not fit in shared memory"));
  schedule = kStagedRows, schedule.rewrites.insert({Unroll, Tile});
  EXPECT_THAT(reason("unwalked_common", walking(), schedule), HasSubstr("share a tile already"));
}

TEST(Promote, ReadsABoundOnceSoThatRowsAreShared) {
  for (const std::string &name : kernelsStartingWith("reread_")) {
    for (const Rewrite sharing : {StageRows, ParallelReduce}) {
      SCOPED_TRACE(name);
      Schedule schedule = kStagedRows;
      schedule.rewrites = {Promote, BlockSize, sharing};
      const Rewritten kernel(name, walking(), schedule);
      EXPECT_THAT(kernel.outcome(Promote), HasSubstr("bounds in keys"));
      EXPECT_THAT(kernel.outcome(sharing), Not(StartsWith("declined")));
      EXPECT_FALSE(kernel.accepts(walking().pointing("out", "keys")));
      for (const int64_t length : {1, 8, 21}) EXPECT_EQ(kernel.compareOn(walking(101, length)), kSame) << length;
    }
  }
}

TEST(Promote, LeavesABoundThatMayChange) {
  const auto outcome = [](const std::string &name, const Launch &launch = walking()) {
    return Rewritten(name, launch, {.rewrites = {Promote, BlockSize}}).outcome(Promote);
  };
  for (const std::string &name : kernelsStartingWith("changing_"))
    EXPECT_THAT(outcome(name), Not(HasSubstr("bounds in"))) << name;
  EXPECT_THAT(outcome("fenced_row"), HasSubstr("after a fence"));
  EXPECT_THAT(outcome("reread_copy", walking().pointing("out", "keys")), HasSubstr("may write keys"));
}

TEST(Promote, StoresNothingForAnEmptyRow) {
  const Schedule schedule{.rewrites = {Promote}};
  EXPECT_THAT(Rewritten("reread_update", walking(), schedule).code(),
              testing::ContainsRegex(R"(if \([^{]*<[^{]*\{\s*float out_value)"));
  EXPECT_THAT(Rewritten("sometimes_updated", walking(), schedule).code(), Not(HasSubstr("out_value")));
}

TEST(ParallelReduce, SharesOutAtomicsWhoseOrderIsFree) {
  Schedule schedule{.rewrites = {Promote, ParallelReduce, BlockSize}, .unroll = 2, .block = {64, 1, 1}};
  for (const std::string &name : kernelsStartingWith("pushed_")) {
    const Rewritten kernel(name, walking(), schedule);
    EXPECT_EQ(kernel.outcome(ParallelReduce), "32x2") << name;
    for (const int64_t length : {1, 21, 70}) EXPECT_EQ(kernel.compareOn(walking(101, length)), kSame) << name;
  }
  const auto outcome = [&](const char *name) { return Rewritten(name, walking(), schedule).outcome(ParallelReduce); };
  EXPECT_THAT(outcome("totals_pushed"), HasSubstr("depends on earlier trips"));
  EXPECT_THAT(outcome("two_kinds_pushed"), HasSubstr("may meet in out"));
  EXPECT_THAT(outcome("floats_pushed"), HasSubstr("may meet in out"));
  schedule.numerics = Numerics::Reorder;
  EXPECT_EQ(outcome("floats_pushed"), "32x2");
}

TEST(Specialize, FixesTheLengthOfARowThatRegistersCanKeep) {
  const auto outcome = [](const std::string &name, int64_t length) {
    return Rewritten(name, walking(4096, length), {.rewrites = {Specialize}}).outcome(Specialize);
  };
  EXPECT_EQ(outcome("row_read_again", 32), "w=32");
  EXPECT_THAT(outcome("row_read_again", 100), StartsWith("declined"));
  EXPECT_THAT(outcome("walked_even", 32), StartsWith("declined"));
  EXPECT_EQ(Rewritten("row_read_again", walking(4096, 32), everything({2, 1, 1})).compareOn(walking(101, 32)), kSame);
}

TEST(SwapLoops, AreGatheredInAnySpelling) {
  for (const std::string &name : kernelsStartingWith("cas_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Privatize), "p");
    EXPECT_EQ(kernel.compareOn(line(700)), kSame);
    EXPECT_EQ(Rewritten(name, line(), {.rewrites = {BlockSize}}).compareOn(line(700)), kSame);
  }
}

TEST(SwapLoops, SumFloatsWithoutFlushingDenormals) {
  EXPECT_THAT(Rewritten("cas_float_sum", line(), everything({4, 1, 1})).code(),
              AllOf(HasSubstr("atomicCAS"), Not(HasSubstr("atomicAdd"))));
}

TEST(SwapLoops, StayWhereNoAtomicDoesTheSame) {
  for (const std::string &name : kernelsStartingWith("no_cas_"))
    EXPECT_THAT(Rewritten(name, line(), everything({4, 1, 1})).outcome(Privatize), StartsWith("declined")) << name;
}

} // namespace
} // namespace warpsmith::rewrite::test
