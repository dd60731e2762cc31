// The search on tables of times, with no GPU.
#include "tool/search/strategy.h"

#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

using rewrite::Schedule;

Schedule tiled(int tile, int block = 128) { return {.tile = {tile, 1, 1}, .block = {block, 1, 1}}; }

/// Schedules are a tile and a block; those that are not in the table fail to build.
class TableBench : public Bench {
public:
  using Key = std::pair<int, int>;

  std::map<Key, double> times = {{{1, 128}, 0.90},  {{2, 128}, 0.55}, {{4, 128}, 0.34}, {{8, 128}, 0.30},
                                 {{16, 128}, 0.38}, {{4, 256}, 0.25}, {{8, 256}, 0.31}};
  /// Where the race disagrees with the first timing.
  std::map<Key, double> raceTimes;
  std::set<Key> wrong;
  std::set<int> forcedTiles;
  Lap original{1.0, 0.01};
  size_t roundsInBudget = 100, verified = 0;
  std::vector<Key> measured;

  std::vector<Schedule> neighbours(const Trial &trial) override {
    const int tile = measured[trial.id].first;
    return {tiled(tile * 2), tiled(tile / 2)};
  }
  std::vector<Schedule> blockShapes(const Trial &trial) override { return {tiled(measured[trial.id].first, 256)}; }
  std::vector<Trial> measure(const std::vector<Schedule> &schedules) override {
    ++rounds_;
    std::vector<Trial> trials;
    for (const Schedule &schedule : schedules) {
      const Key key{schedule.tile[0], schedule.block[0]};
      if (!times.contains(key)) continue;
      trials.push_back({measured.size(), static_cast<size_t>(key.first), times[key], forcedTiles.count(key.first)});
      measured.push_back(key);
    }
    return trials;
  }
  bool verifyThoroughly(const Trial &trial) override { return ++verified, !wrong.contains(measured[trial.id]); }
  std::vector<Lap> race(const std::vector<Trial> &trials) override {
    std::vector<Lap> laps = {original};
    for (const Trial &trial : trials) laps.push_back({raceTimes.emplace(measured[trial.id], trial.ms).first->second});
    return laps;
  }
  bool outOfTime() const override { return rounds_ >= roundsInBudget; }

  /// {0, 0} if the original stays.
  Key winner(const SearchLimits &limits = {}) {
    const std::optional<SearchResult> result = search(*this, {tiled(1)}, limits);
    return result && result->keep ? measured[result->best.id] : Key();
  }

private:
  size_t rounds_ = 0;
};

class Search : public testing::Test, public TableBench {};

TEST_F(Search, ClimbsAndThenLetsABlockShapeDecide) {
  EXPECT_EQ(winner(), Key(4, 256));
  EXPECT_EQ(std::set(measured.begin(), measured.end()).size(), measured.size());
}

TEST_F(Search, CrossesAPlateau) {
  times[{2, 128}] = 0.91;
  EXPECT_EQ(winner(), Key(4, 256));
}

TEST_F(Search, NeverKeepsWhatFailsVerification) {
  wrong = {{8, 128}, {4, 256}};
  EXPECT_EQ(winner(), Key(4, 128));
}

TEST_F(Search, KeepsTheOriginalIfAllFail) {
  for (const auto &entry : times) wrong.insert(entry.first);
  EXPECT_EQ(winner(), Key());
}

TEST_F(Search, TheRaceOverrulesALuckyTiming) {
  raceTimes[{4, 256}] = 0.35;
  EXPECT_EQ(winner(), Key(8, 128));
}

TEST_F(Search, StopsClimbingAtTheRoofline) {
  EXPECT_EQ(winner({.floorMs = 0.54}), Key(2, 128));
  EXPECT_EQ(measured.size(), 2U);
}

TEST_F(Search, VerifiesNothingUnlessSomeBlockShapeIsFaster) {
  times[{8, 256}] = 0.27;
  EXPECT_EQ(winner({.originalMs = 0.2}), Key());
  EXPECT_EQ(verified, 0U);
  EXPECT_EQ(winner({.originalMs = 0.29}), Key(4, 256));
}

TEST_F(Search, KeepsTheBestSoFarWhenTimeRunsOut) {
  roundsInBudget = 1;
  EXPECT_EQ(winner(), Key(1, 128));
  EXPECT_EQ(measured.size(), 1U);
}

TEST_F(Search, AGainWithinTheNoiseIsNone) {
  original = {0.27, 0.1};
  EXPECT_EQ(winner(), Key());
}

TEST_F(Search, ForcedRewritesOutrankSpeedAndNeedNoGain) {
  original = {0.1};
  forcedTiles = {2};
  EXPECT_EQ(winner(), Key(2, 128));
}

TEST(Beats, NeedsThreePercentAndAMicrosecond) {
  EXPECT_TRUE(beats({0.96}, {1.0}));
  EXPECT_FALSE(beats({0.98}, {1.0}));
  EXPECT_FALSE(beats({0.0025}, {0.0030}));
}

TEST(Beats, TakesALargeGainHoweverNoisyTheOriginalIs) {
  EXPECT_TRUE(beats({5.5, 0.3}, {91, 1.2}));
  EXPECT_FALSE(beats({60, 0.3}, {91, 1.2}));
}

TEST(SmallestLaunch, LiesJustAboveWhereTheGainBegins) {
  const Rung tuned{20'000'000, {0.3}, {0.06}};
  const int64_t smallest = smallestWorthwhileLaunch(tuned, {{5'000, {0.003}, {0.004}}, {200'000, {0.005}, {0.006}}});
  EXPECT_GT(smallest, 200'000);
  EXPECT_LT(smallest, 1'000'000);
}

TEST(Turns, LeaveEachKernelTimeForItsFirstCandidates) {
  EXPECT_DOUBLE_EQ(secondsForTurn(60, 1, 0), 60);
  EXPECT_DOUBLE_EQ(secondsForTurn(60, 0.5, 9), 18);
  EXPECT_DOUBLE_EQ(secondsForTurn(10, 0.9, 9), 1);
  EXPECT_DOUBLE_EQ(secondsForTurn(-4, 0.9, 9), 0);
}

TEST(SmallestLaunch, AWinBelowALossDoesNotCount) {
  const Rung tuned{1'000'000, {0.3}, {0.1}};
  EXPECT_GT(smallestWorthwhileLaunch(tuned, {{100, {0.02}, {0.01}}, {10'000, {0.02}, {0.03}}}), 10'000);
}

TEST(SmallestLaunch, HasNoLimitWhereTheTimeDoesNotShrinkWithIt) {
  const Rung tuned{4000, {0.0152}, {0.007}};
  EXPECT_EQ(smallestWorthwhileLaunch(tuned, {{2600, {0.0151}, {0.007}}}), 1);
  EXPECT_EQ(smallestWorthwhileLaunch(tuned, {{2600, {0.011}, {0.007}}}), 2600);
}

TEST(SmallestLaunch, NeverTurnsAwayALaunchThatWon) {
  const Rung tuned{1000, {0.3}, {0.1}};
  EXPECT_EQ(smallestWorthwhileLaunch(tuned, {{600, {0.1}, {5.0}}}), 1000);
  EXPECT_EQ(smallestWorthwhileLaunch(tuned, {{100, {0.1}, {0.05}}}), 100);
  EXPECT_EQ(smallestWorthwhileLaunch(tuned, {}), 500);
}

} // namespace
} // namespace warpsmith::tool
