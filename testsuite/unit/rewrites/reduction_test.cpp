// The rewrites that spread a reduction over a warp, or take one out of memory.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kSpread{.rewrites = {Promote, ParallelReduce, BlockSize}, .unroll = 2, .block = {64, 1, 1}};

Launch rowsOf(int64_t rows, int64_t length) { return line(rows).with("w", length); }

void expectSameOnAllLengths(const Rewritten &kernel) {
  for (const int64_t length : {1, 31, 64, 150}) EXPECT_EQ(kernel.compareOn(rowsOf(5, length)), kSame) << length;
}

TEST(ParallelReduce, FoldsWhatHasNoOrderByShuffles) {
  for (const std::string &name : kernelsStartingWith("free_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, rowsOf(4096, 200), kSpread);
    EXPECT_EQ(kernel.outcome(ParallelReduce), "32x2");
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr("__shfl_xor_sync"), Not(HasSubstr("terms"))));
    expectSameOnAllLengths(kernel);
  }
}

TEST(ParallelReduce, KeepsTheOrderOfEverythingElse) {
  for (const std::string &name : kernelsStartingWith("serial_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, rowsOf(4096, 200), kSpread);
    EXPECT_EQ(kernel.outcome(ParallelReduce), "32x2");
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr("terms"), Not(HasSubstr("__shfl"))));
    expectSameOnAllLengths(kernel);
  }
}

TEST(ParallelReduce, DropsItsTestsWhereRowsAreWholeChunks) {
  for (const std::string &name : kernelsStartingWith("serial_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, rowsOf(4096, 256), kSpread);
    if (kernel.accepts(rowsOf(5, 150))) {
      EXPECT_EQ(kernel.compareOn(rowsOf(5, 150)), kSame);
      continue;
    }
    EXPECT_THAT(kernel.code(), Not(HasSubstr("slot < ")));
    for (const int64_t length : {0, 64, 192}) EXPECT_EQ(kernel.compareOn(rowsOf(5, length)), kSame) << length;
  }
  EXPECT_FALSE(Rewritten("serial_sum", rowsOf(4096, 256), kSpread).accepts(rowsOf(5, 150)));
  Schedule anyLength = kSpread;
  anyLength.anyAlignment = true;
  expectSameOnAllLengths(Rewritten("serial_sum", rowsOf(4096, 256), anyLength));
}

TEST(ParallelReduce, MakesFloatSumsTreesUnderReorder) {
  Schedule schedule = kSpread;
  schedule.numerics = Numerics::Reorder;
  for (const char *name : {"serial_sum", "serial_product"}) {
    const Rewritten kernel(name, rowsOf(4096, 200), schedule);
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr("__shfl_xor_sync"), Not(HasSubstr("terms")))) << name;
    EXPECT_EQ(kernel.compareOn(rowsOf(5, 150), 1e-5), kSame) << name;
  }
  EXPECT_THAT(Rewritten("serial_decay", rowsOf(4096, 200), schedule).code(), Not(HasSubstr("__shfl")));
}

TEST(ParallelReduce, KeepsARowThatItReadsAgainInSharedMemory) {
  const Rewritten kernel("normalized", rowsOf(4096, 200), kSpread);
  EXPECT_EQ(kernel.outcome(ParallelReduce), "32x2 keeping out");
  expectSameOnAllLengths(kernel);
  EXPECT_TRUE(kernel.accepts(rowsOf(5, 256)));
  EXPECT_FALSE(kernel.accepts(rowsOf(5, 257)));
  EXPECT_FALSE(kernel.accepts(rowsOf(5, 200).pointing("out", "in", 4)));

  const Rewritten longRows("normalized", rowsOf(4096, 50000), kSpread);
  EXPECT_EQ(longRows.outcome(ParallelReduce), "32x2");
  expectSameOnAllLengths(longRows);
}

TEST(ParallelReduce, SaysWhyNot) {
  const auto reason = [](const std::string &name, const Launch &launch = rowsOf(4096, 200)) {
    return Rewritten(name, launch, kSpread).outcome(ParallelReduce);
  };
  EXPECT_THAT(reason("down_columns"), HasSubstr("no thread walks"));
  EXPECT_THAT(reason("free_sum", rowsOf(4096, 20)), HasSubstr("no thread walks"));
  EXPECT_THAT(reason("running_sum"), HasSubstr("what it stores depends on earlier trips"));
  EXPECT_THAT(reason("recurrence"), HasSubstr("its trips may meet in out"));
  EXPECT_THAT(reason("running_sum", rowsOf(4096, 200).pointing("out", "in", 4)), HasSubstr("out may overlap in"));
  EXPECT_THAT(reason("ticketed_row"), HasSubstr("an atomic's result"));
}

TEST(ShuffleTrees, FoldsEverySpellingInItsOwnOrder) {
  for (const std::string &name : kernelsStartingWith("tree_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Shuffle), "tree");
    EXPECT_THAT(kernel.code(), AllOf(HasSubstr("__shfl_down_sync"), Not(HasSubstr("while"))));
    EXPECT_EQ(kernel.compareOn(line(700)), kSame);
    EXPECT_FALSE(kernel.accepts(line().on({8, 1, 1}, {128, 1, 1})));
  }
}

TEST(ShuffleTrees, ATreeThatEndsInItsOwnAtomicBecomesALoopNest) {
  for (const std::string &name : kernelsStartingWith("summed_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Shuffle), "tree to atomics");
    EXPECT_EQ(kernel.outcome(Privatize), "out");
    EXPECT_EQ(kernel.outcome(Vectorize), "16 bytes");
    EXPECT_EQ(kernel.compareOn(line(700)), kSame);
  }
}

TEST(ShuffleTrees, KeepsTheTreeWhereAtomicsCouldNotBeGathered) {
  const Rewritten mismatched("mismatched_atomic", line(), everything({4, 1, 1}));
  EXPECT_EQ(mismatched.outcome(Shuffle), "tree");
  EXPECT_EQ(mismatched.compareOn(line(700)), kSame);
  EXPECT_EQ(Rewritten("summed_ints", line(), {.rewrites = {Shuffle}}).outcome(Shuffle), "tree");
  EXPECT_EQ(Rewritten("summed_ints", line().pointing("out", "in"), everything({4, 1, 1})).outcome(Shuffle), "tree");
}

TEST(ShuffleTrees, SaysWhyNot) {
  const Schedule schedule{.rewrites = {Shuffle}};
  for (const std::string &name : kernelsStartingWith("no_tree_"))
    EXPECT_THAT(Rewritten(name, line(), schedule).outcome(Shuffle), HasSubstr("no stretch between barriers")) << name;
  EXPECT_THAT(Rewritten("grey", line(), schedule).outcome(Shuffle), HasSubstr("no tree in shared memory"));
}

TEST(PrivateArrays, LeaveLocalMemoryInTheWayThatSuitsThem) {
  for (const std::string way : {"packed", "deferred", "shared"}) {
    for (const std::string &name : kernelsStartingWith(way + "_")) {
      SCOPED_TRACE(name);
      for (const int width : {1, 2}) {
        const Rewritten kernel(name, line(), everything({width, 1, 1}));
        if (width == 1) EXPECT_THAT(kernel.outcome(Privatize), HasSubstr("(" + way + ")"));
        EXPECT_EQ(kernel.compareOn(line(301)), kSame);
      }
    }
  }
}

TEST(PrivateArrays, AreNarrowedAndPairedByTheirRanges) {
  EXPECT_THAT(Rewritten("packed_byte_mode", line(), everything({1, 1, 1})).code(), HasSubstr("__vmaxu2"));
  EXPECT_THAT(Rewritten("shared_narrowed", line(), everything({1, 1, 1})).code(),
              HasSubstr("unsigned char count[25600]"));
  EXPECT_EQ(Rewritten("deferred_pair", line(), everything({1, 1, 1})).outcome(Privatize), "sum_count (deferred)");
}

TEST(PrivateArrays, AreSearchedByKeysInAnySpelling) {
  for (const std::string &name : kernelsStartingWith("packed_search_"))
    EXPECT_THAT(Rewritten(name, line(), everything({1, 1, 1})).code(), HasSubstr("largest")) << name;
  EXPECT_THAT(Rewritten("packed_no_search", line(), everything({1, 1, 1})).code(), testing::Not(HasSubstr("largest")));
}

TEST(PrivateArrays, SayWhyNot) {
  EXPECT_THAT(Rewritten("too_many_bins", line(), everything({1, 1, 1})).outcome(Privatize),
              HasSubstr("last is too large"));
}

} // namespace
} // namespace warpsmith::rewrite::test
