// Which candidates to try, in what order, and which to keep. It sees only times, so recorded ones can test it.
#pragma once

#include "rewriters/core/schedule.h"

#include <optional>

namespace warpsmith::tool {

/// A candidate that ran and gave the right result on the captured data.
struct Trial {
  /// Names it to the Bench.
  size_t id = 0;
  /// Trials that differ only in their block shape share this.
  size_t code = 0;
  double ms = 0;
  /// How many of the rewrites that the user forced it has. More of them outranks less time.
  size_t forced = 0;
  /// Whether its threads cooperate or it needs textures. Such code has to earn the reader's trouble.
  bool isElaborate = false;
};

struct Lap {
  double ms = 0;
  /// The interquartile range over the median.
  double spread = 0;
};

/// Builds, verifies and times candidates for one launch of one kernel.
class Bench {
public:
  virtual ~Bench() = default;

  virtual std::vector<rewrite::Schedule> neighbours(const Trial &trial) = 0;
  virtual std::vector<rewrite::Schedule> blockShapes(const Trial &trial) = 0;
  /// Leaves out duplicates and failures. What is slow to compile may come back from a later call.
  virtual std::vector<Trial> measure(const std::vector<rewrite::Schedule> &schedules) = 0;
  /// Whether it is right on other data and other sizes too.
  virtual bool verifyThoroughly(const Trial &trial) = 0;
  /// Times the original and then each trial, interleaved.
  virtual std::vector<Lap> race(const std::vector<Trial> &trials) = 0;
  virtual bool outOfTime() const = 0;
};

struct SearchLimits {
  int rounds = 4;
  /// How many of the best have their neighbours tried in a round.
  size_t climbers = 2;
  size_t finalists = 3;
  /// The roofline's time, at which there is nothing left to climb for.
  double floorMs = 0;
  /// What a candidate has to beat to be worth verifying.
  double originalMs = std::numeric_limits<double>::infinity();
};

struct SearchResult {
  Trial best;
  Lap original;
  Lap rewritten;
  /// It beats the original, or has forced rewrites.
  bool keep = false;
};

/// Whether the gain is more than noise: 3%, either side's spread and a microsecond.
bool beats(const Lap &rewritten, const Lap &original);

/// Nothing if no candidate ran and passed verification.
std::optional<SearchResult> search(Bench &bench, const std::vector<rewrite::Schedule> &seeds,
                                   const SearchLimits &limits);

/// How long a kernel may search if it has `part` of the time of those that are left. Each of the `others` keeps enough
/// for its first candidates.
double secondsForTurn(double secondsLeft, double part, size_t others);

/// How a winner did against the original at one launch size.
struct Rung {
  int64_t size = 0;
  Lap original;
  Lap rewritten;
};

/// Below this many points a launch seldom fills a GPU. It stands in for measurements.
inline constexpr int64_t kAssumedSmallestLaunch = int64_t{1} << 18;

/// The size below which launches should take the original, for a variant that won on `tuned`.
int64_t smallestWorthwhileLaunch(const Rung &tuned, std::vector<Rung> smaller);

} // namespace warpsmith::tool
