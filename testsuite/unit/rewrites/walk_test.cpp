// Threads with long loops: loads that start early, lanes that share the trips, and the arrays that such threads keep.
#include "rewriters/pipeline/space.h"
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

Launch walks(int64_t threads, int64_t trips) { return line(threads).with("w", trips); }

const Schedule kAhead{.rewrites = {Unroll, BlockSize}, .unroll = 4, .loadsAhead = true};

TEST(LoadAhead, StartsAStripsLoadsBeforeItsWork) {
  for (const std::string &name : kernelsStartingWith("early_")) {
    for (const RewriteSet &more : {RewriteSet{}, {Coarsen, Vectorize, Promote}}) {
      SCOPED_TRACE(name);
      Schedule schedule = kAhead;
      schedule.rewrites.insert(more.begin(), more.end());
      schedule.tile = {2, 1, 1};
      schedule.anyAlignment = true;
      const Rewritten kernel(name, walks(512, 200), schedule);
      EXPECT_EQ(kernel.outcome(Unroll), "4 ahead");
      EXPECT_THAT(kernel.code(), HasSubstr("_ahead["));
      for (const int64_t trips : {3, 8, 23}) EXPECT_EQ(kernel.compareOn(walks(11, trips)), kSame) << trips;
    }
  }
}

TEST(LoadAhead, LeavesWhatEarlierTripsDecide) {
  for (const std::string &name : kernelsStartingWith("late_")) {
    const Rewritten kernel(name, walks(512, 200), kAhead);
    EXPECT_THAT(kernel.code(), Not(HasSubstr("_ahead["))) << name;
    EXPECT_EQ(kernel.compareOn(walks(11, 23)), kSame) << name;
  }
}

TEST(LoadAhead, ChecksThatNoStoreReachesTheLoads) {
  const Rewritten kernel("early_through_keys", walks(512, 200), kAhead);
  EXPECT_FALSE(kernel.accepts(walks(512, 200).pointing("out", "in", 4)));
  const Rewritten inPlace("early_through_keys", walks(512, 200).pointing("out", "in"), kAhead);
  EXPECT_THAT(inPlace.code(), AllOf(HasSubstr("keys_ahead["), Not(HasSubstr("in_ahead["))));
}

Schedule sharedAmong(int lanes) {
  return {.rewrites = {Promote, ParallelReduce, BlockSize},
          .unroll = 2,
          .sharers = lanes,
          .anyAlignment = true,
          .block = {64, 1, 1}};
}

TEST(Sharers, TakeAnyLongLoop) {
  for (const char *family : {"lanes_", "free_", "serial_"}) {
    for (const std::string &name : kernelsStartingWith(family)) {
      for (const int lanes : {2, 8, 32}) {
        SCOPED_TRACE(name);
        const Rewritten kernel(name, walks(512, 201), sharedAmong(lanes));
        EXPECT_EQ(kernel.outcome(ParallelReduce), std::to_string(lanes) + "x2");
        for (const int64_t trips : {1, 16, 70}) EXPECT_EQ(kernel.compareOn(walks(11, trips)), kSame) << lanes;
      }
    }
  }
}

TEST(Sharers, ComputeTheSidesOfABranchSideBySide) {
  const std::string code = Rewritten("lanes_that_skip", walks(512, 201), sharedAmong(4)).code();
  EXPECT_THAT(code.substr(code.find("slot_step")), Not(HasSubstr("distance")));
}

TEST(Sharers, SayWhyNot) {
  EXPECT_THAT(Rewritten("only_iterates", walks(512, 201), sharedAmong(4)).outcome(ParallelReduce),
              HasSubstr("most of its work must stay in order"));
  EXPECT_THAT(Rewritten("lanes_on_common_data", walks(512, 20), sharedAmong(4)).outcome(ParallelReduce),
              StartsWith("declined"));
}

TEST(Sharers, AreOfferedAndKeptOnlyWhereThreadsAreFew) {
  const auto lanesFor = [](int64_t threads) {
    const ir::Kernel &kernel = kernelNamed("lanes_on_common_data");
    std::set<int> lanes;
    for (const Schedule &seed : seedSchedules(kernel, sampleOf(kernel, walks(threads, 201)),
                                              {.allowed = {ParallelReduce, BlockSize}, .threadsToFill = 32768}))
      lanes.insert(seed.sharers);
    return lanes;
  };
  EXPECT_THAT(lanesFor(512), ElementsAre(0, 8, 32));
  EXPECT_THAT(lanesFor(32768), ElementsAre(0, 4, 8));
  EXPECT_THAT(lanesFor(1 << 20), ElementsAre(0));

  Schedule measured = sharedAmong(8);
  measured.smallestLaunch = 1;
  const Rewritten kernel("lanes_on_common_data", walks(20000, 201), measured);
  EXPECT_TRUE(kernel.accepts(walks(30000, 201)));
  EXPECT_FALSE(kernel.accepts(walks(1 << 20, 201)));
}

Launch strided(int64_t points) { return line(points).on({1, 1, 1}, {32, 1, 1}); }

TEST(ScratchArrays, DoNotTieALoopsTripsTogether) {
  for (const std::string &name : kernelsStartingWith("scratch_")) {
    const Rewritten kernel(name, strided(4096), {.rewrites = {BlockSize}});
    EXPECT_THAT(kernel.variant.threads, ElementsAre(4096)) << name;
    EXPECT_EQ(kernel.compareOn(strided(150)), kSame) << name;
  }
  for (const std::string &name : kernelsStartingWith("carried_"))
    EXPECT_THAT(Rewritten(name, strided(4096), {.rewrites = {BlockSize}}).variant.threads, ElementsAre(32)) << name;
}

TEST(CommonArrays, AreFilledOnceABlock) {
  for (const std::string &name : kernelsStartingWith("common_")) {
    const Rewritten kernel(name, walks(4096, 1), {.rewrites = {Hoist, BlockSize}, .repeat = 2});
    EXPECT_EQ(kernel.outcome(Hoist), "ramp per block") << name;
    EXPECT_EQ(kernel.compareOn(walks(700, 1)), kSame) << name;
  }
  EXPECT_FALSE(Rewritten("common_from_memory", walks(4096, 1), {.rewrites = {Hoist, BlockSize}})
                   .accepts(walks(4096, 1).pointing("out", "in")));
}

TEST(CommonArrays, SayWhyNot) {
  for (const auto &[name, reason] :
       std::map<std::string, std::string>{{"private_by_position", "differ between threads"},
                                          {"private_with_its_total", "while it is filled"},
                                          {"private_read_in_between", "while it is filled"},
                                          {"private_behind_a_test", "could fail"},
                                          {"private_in_registers", "registers can hold it"},
                                          {"private_and_large", "does not fit"}})
    EXPECT_THAT(Rewritten(name, walks(4096, 1), {.rewrites = {Hoist, BlockSize}}).outcome(Hoist), HasSubstr(reason))
        << name;
}

TEST(Coalesce, MakesAnAxisOfALoopThatCountsColumnsBack) {
  const Rewritten kernel("turns_a_ring", walks(256, 512), everything({2, 2, 1}));
  EXPECT_THAT(kernel.outcome(Coalesce), StartsWith("loop to axis"));
  for (const int64_t side : {36, 37}) EXPECT_EQ(kernel.compareOn(walks(side, side)), kSame) << side;
}

} // namespace
} // namespace warpsmith::rewrite::test
