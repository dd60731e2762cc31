#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kGathered{.rewrites = {Gather}};

TEST(Gather, JoinsRunsOfLanesInEverySpelling) {
  Schedule tiled = everything({2, 1, 1});
  tiled.rewrites.erase(Privatize);
  tiled.rewrites.insert(Gather);
  for (const std::string &name : kernelsStartingWith("runs_of_lanes_")) {
    for (const Schedule &schedule : {kGathered, tiled, Schedule{.rewrites = {Gather, MergeThreads}, .repeat = 2}}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, line(), schedule);
      EXPECT_EQ(kernel.outcome(Gather), "out");
      EXPECT_EQ(kernel.compareOn(line(701)), kSame);
      EXPECT_FALSE(kernel.accepts(line().pointing("out", "in")));
    }
  }
}

TEST(Gather, TakesBlocksThatAreNotWholeWarps) {
  const Launch launch = line(700).on({15, 1, 1}, {48, 1, 1});
  EXPECT_EQ(Rewritten("runs_of_lanes_by_row", launch, kGathered).compareOn(launch), kSame);
}

TEST(Gather, SaysWhyNot) {
  for (const auto &[name, reason] : std::map<std::string, std::string>{{"line_usual", "has no atomics"},
                                                                       {"public_ticket", "result is used"},
                                                                       {"public_read", "also read"},
                                                                       {"mixed_bins", "different kinds"},
                                                                       {"total_sum", "are fixed"},
                                                                       {"own_cell", "differ from each thread"},
                                                                       {"fenced_bins", "a fence"}})
    EXPECT_THAT(Rewritten(name, line(), kGathered).outcome(Gather), HasSubstr(reason)) << name;
  EXPECT_THAT(Rewritten("own_cell", line(), {.rewrites = {Gather, Coarsen}, .tile = {4, 1, 1}}).outcome(Gather),
              HasSubstr("differ from each thread"));
  EXPECT_THAT(Rewritten("bins_usual", line().pointing("out", "in"), kGathered).outcome(Gather),
              HasSubstr("may overlap in"));
}

} // namespace
} // namespace warpsmith::rewrite::test
