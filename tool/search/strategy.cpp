// Seeds, a few rounds of hill climbing, block shapes for the finalists, and a race against the original.
#include "tool/search/strategy.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::tool {
namespace {

using rewrite::Schedule;

constexpr double kLeastGain = 0.03;
constexpr double kLeastGainMs = 0.001;
/// A round that gains less than this has found nothing new.
constexpr double kLeastProgress = 0.02;
constexpr double kNearFloor = 1.05, kSameTime = 0.9;
/// For building, verifying and timing a kernel's seeds.
constexpr double kFirstCandidatesSeconds = 3;
/// Kernels slower than the best by more than this factor are past saving by a block shape.
constexpr double kFinalistRange = 1.3;

bool outranks(const Trial &a, const Trial &b) {
  const auto cost = [](const Trial &trial) { return trial.ms * (trial.isElaborate ? 1 + kLeastProgress : 1); };
  return a.forced != b.forced ? a.forced > b.forced : cost(a) < cost(b);
}

/// The gain, less what could be noise.
double surplusMs(const Lap &rewritten, const Lap &original) {
  // On a busy GPU the range can exceed the median, and nothing at all would count as a gain.
  const double noise = std::max(original.ms * std::min(original.spread, 0.5), rewritten.ms * rewritten.spread);
  return original.ms - rewritten.ms - std::max({original.ms * kLeastGain, noise, kLeastGainMs});
}

/// Where the line between the two surpluses crosses zero. Times are not quite linear in size, so that is doubled.
int64_t breakEven(const Rung &loss, const Rung &win) {
  const double shortfall = -surplusMs(loss.rewritten, loss.original);
  const double fraction = shortfall / (shortfall + surplusMs(win.rewritten, win.original));
  return std::min<int64_t>(win.size,
                           2 * (loss.size + std::llround(fraction * static_cast<double>(win.size - loss.size))));
}

class Search {
public:
  Search(Bench &bench, const SearchLimits &limits) : bench_(bench), limits_(limits) {}

  std::optional<SearchResult> run(const std::vector<Schedule> &seeds) {
    measure(seeds);
    climb();
    if (!ranking_.empty() && !mayWin(ranking_.front()) && !bench_.outOfTime())
      measure(bench_.blockShapes(ranking_.front()));
    // Verifying costs more than all else, and would change nothing.
    if (!ranking_.empty() && !mayWin(ranking_.front()))
      return SearchResult{ranking_.front(), {limits_.originalMs}, {ranking_.front().ms}, false};
    std::vector<Trial> finalists = chooseFinalists();
    if (!bench_.outOfTime()) shapeBlocks(finalists);
    return decide(finalists);
  }

private:
  /// With room for the noise of a single timing.
  bool mayWin(const Trial &trial) const {
    return trial.forced > 0 || trial.ms < limits_.originalMs * (1 - kLeastGain / 2);
  }

  void measure(const std::vector<Schedule> &schedules) {
    std::vector<Schedule> fresh;
    for (const Schedule &schedule : schedules) {
      if (std::ranges::find(tried_, schedule) != tried_.end()) continue;
      tried_.push_back(schedule);
      fresh.push_back(schedule);
    }
    for (const Trial &trial : bench_.measure(fresh)) ranking_.push_back(trial);
    std::ranges::stable_sort(ranking_, outranks);
  }

  /// One round without progress is allowed, since the next climbs from other candidates and may cross a plateau.
  void climb() {
    std::set<size_t> climbed;
    int stalls = 0;
    for (int round = 0; round < limits_.rounds && stalls < 2 && !ranking_.empty(); ++round) {
      const Trial best = ranking_.front();
      if (bench_.outOfTime() || best.ms <= limits_.floorMs * kNearFloor) return;
      std::vector<Schedule> next;
      size_t climbers = 0;
      for (const Trial &trial : ranking_) {
        if (climbers == limits_.climbers || trial.ms > best.ms * kFinalistRange) break;
        if (!climbed.insert(trial.code).second) continue;
        ++climbers;
        for (Schedule &schedule : bench_.neighbours(trial)) next.push_back(std::move(schedule));
      }
      if (climbers == 0) return;
      measure(next);
      if (ranking_.front().forced == best.forced && ranking_.front().ms > best.ms * (1 - kLeastProgress)) ++stalls;
    }
  }

  std::vector<Trial> chooseFinalists() {
    std::vector<Trial> finalists;
    for (const Trial &trial : ranking_) {
      if (!finalists.empty() &&
          (finalists.size() == limits_.finalists || bench_.outOfTime() || trial.forced < finalists.front().forced ||
           trial.ms > finalists.front().ms * kFinalistRange))
        break;
      if (judged_.insert(trial.code).second && bench_.verifyThoroughly(trial)) finalists.push_back(trial);
    }
    return finalists;
  }

  /// Replaces each finalist by its best block shape, if that passes verification as well.
  void shapeBlocks(std::vector<Trial> &finalists) {
    std::vector<Schedule> shapes;
    for (const Trial &finalist : finalists)
      for (Schedule &schedule : bench_.blockShapes(finalist)) shapes.push_back(std::move(schedule));
    measure(shapes);
    for (Trial &finalist : finalists) {
      const Trial &best = *std::ranges::find(ranking_, finalist.code, &Trial::code);
      if (best.id != finalist.id && bench_.verifyThoroughly(best)) finalist = best;
    }
    // A kernel that was slow to compile, or that depends on its block shape, arrives as new code.
    if (finalists.empty() || !judged_.insert(ranking_.front().code).second) return;
    if (bench_.verifyThoroughly(ranking_.front())) finalists.push_back(ranking_.front());
  }

  std::optional<SearchResult> decide(std::vector<Trial> finalists) {
    if (finalists.empty()) return std::nullopt;
    const std::vector<Lap> laps = bench_.race(finalists);
    for (size_t i = 0; i < finalists.size(); ++i) finalists[i].ms = laps[i + 1].ms;
    const auto best = std::ranges::min_element(finalists, outranks);
    const Lap lap = laps[static_cast<size_t>(best - finalists.begin()) + 1];
    return SearchResult{*best, laps.front(), lap, best->forced > 0 || beats(lap, laps.front())};
  }

  Bench &bench_;
  SearchLimits limits_;
  std::vector<Schedule> tried_;
  /// The best first.
  std::vector<Trial> ranking_;
  /// The codes that have been verified thoroughly, whatever came of it.
  std::set<size_t> judged_;
};

} // namespace

bool beats(const Lap &rewritten, const Lap &original) { return surplusMs(rewritten, original) > 0; }

std::optional<SearchResult> search(Bench &bench, const std::vector<Schedule> &seeds, const SearchLimits &limits) {
  return Search(bench, limits).run(seeds);
}

double secondsForTurn(double secondsLeft, double part, size_t others) {
  const double left = std::max(secondsLeft, 0.0), turns = static_cast<double>(others) + 1;
  const double first = std::min(kFirstCandidatesSeconds, left / turns);
  return first + (left - first * turns) * part;
}

int64_t smallestWorthwhileLaunch(const Rung &tuned, std::vector<Rung> smaller) {
  std::ranges::sort(smaller, std::greater{}, &Rung::size);
  Rung lastWin = tuned;
  for (const Rung &rung : smaller) {
    if (!beats(rung.rewritten, rung.original)) return breakEven(rung, lastWin);
    lastWin = rung;
  }
  // Where fewer threads take as long, the launch waits for its slowest thread, and a still smaller one will too.
  if (!smaller.empty() && lastWin.original.ms >= tuned.original.ms * kSameTime) return 1;
  return std::min(smaller.empty() ? tuned.size / 2 : lastWin.size, kAssumedSmallestLaunch);
}

} // namespace warpsmith::tool
