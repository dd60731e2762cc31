#include "rewriters/passes/scalar/network.h"
#include "testsuite/unit/rewrites/rewritten.h"

#include <bit>
#include <cmath>

namespace warpsmith::rewrite::test {
namespace {

TEST(Sorts, OfEveryMethodBecomeNetworks) {
  for (const std::string &name : kernelsStartingWith("sort_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({2, 1, 1}));
    EXPECT_THAT(kernel.outcome(Select), StartsWith("network for "));
    EXPECT_THAT(kernel.outcome(Privatize), StartsWith("declined"));
    EXPECT_EQ(kernel.compareOn(line(60)), kSame);
  }
}

TEST(Sorts, LeaveUnusualFloatsToTheUsersLoop) {
  const Rewritten kernel("sort_floats", line(), {.rewrites = {Select}});
  const std::vector<float> values{3,     NAN, 1,     2,     9, NAN, 7,     5,  4, 0,
                                  -0.0F, 0,   -0.0F, -0.0F, 0, 0,   -0.0F, -1, 0, INFINITY};
  EXPECT_EQ(kernel.compareOn(line(30).holding("in", values)), kSame);
}

TEST(Sorts, StayIfMoreThanRanksMatter) {
  for (const std::string &name : kernelsStartingWith("unsorted_")) {
    const Rewritten kernel(name, line(), {.rewrites = {Select}});
    EXPECT_THAT(kernel.outcome(Select), Not(HasSubstr("network"))) << name;
  }
  EXPECT_THAT(Rewritten("unsorted_rest_is_read", line(), {.rewrites = {Select}}).outcome(Select),
              HasSubstr("does not put in order"));
  EXPECT_THAT(Rewritten("unsorted_moves_are_counted", line(), {.rewrites = {Select}}).outcome(Select),
              HasSubstr("is used elsewhere"));
}

/// On zeros and ones, which is enough for a network. Bit `i` of `input` is wire `i`.
bool picks(const Network &network, int wires, int rank, uint64_t input) {
  const bool expected = wires - std::popcount(input) <= rank;
  for (const Comparator &step : network.comparators) {
    const uint64_t a = input >> step.low & 1, b = input >> step.high & 1;
    if (a > b) input ^= uint64_t{step.setsLow} << step.low | uint64_t{step.setsHigh} << step.high;
  }
  return (input >> network.wires.at(rank) & 1) == expected;
}

TEST(Networks, PickEveryRankOfEveryInput) {
  for (int wires = 3; wires <= 10; ++wires) {
    for (int rank = 0; rank < wires; ++rank) {
      const Network network = selectionNetwork(wires, {rank});
      for (uint64_t input = 0; input < 1U << wires; ++input)
        ASSERT_TRUE(picks(network, wires, rank, input)) << wires << " " << rank;
    }
  }
}

TEST(Networks, PickMediansOfLargerSquares) {
  uint64_t random = 1;
  for (const int wires : {16, 25, 49}) {
    const Network network = selectionNetwork(wires, {wires / 2});
    for (int trial = 0; trial < 4000; ++trial) {
      random = random * 6364136223846793005U + 1442695040888963407U;
      ASSERT_TRUE(picks(network, wires, wires / 2, random >> (64 - wires))) << wires;
    }
  }
  EXPECT_EQ(selectionNetwork(9, {4}).comparators.size(), 19U);
}

} // namespace
} // namespace warpsmith::rewrite::test
