#include "tool/host/loop_trials.h"

#include "rewriters/emit/edit/audit.h"
#include "support/text.h"
#include "tool/report/numbers.h"
#include "tool/report/summary.h"
#include "tool/session/contraction.h"

#include <algorithm>
#include <sstream>

namespace warpsmith::tool {
namespace {

/// One run of each side has to show it.
constexpr double kLeastSpeedup = 1.15, kLeastGainMs = 0.05;

struct LoopTime {
  double ms = 0, allocatingMs = 0;
};

struct RunRecord {
  std::string downloads;
  std::map<size_t, LoopTime> loops;
};

RunRecord readRecord(const std::string &text) {
  RunRecord audit;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string first;
    size_t number = 0;
    double nanoseconds = 0, allocating = 0;
    if (words >> first >> number >> nanoseconds >> allocating && first == "loop") {
      audit.loops[number].ms += nanoseconds / 1e6;
      audit.loops[number].allocatingMs += allocating / 1e6;
    } else {
      audit.downloads += line + "\n";
    }
  }
  return audit;
}

class Trials {
public:
  Trials(const Session &session, std::vector<LoopJob *> loops)
      : session_(session), runner_(session), loops_(std::move(loops)) {}

  void run(const rewrite::Edits &edits, const ProgramBuilder &build, BudgetClock::time_point end) {
    const auto buildWith = [&](bool hasWays, const char *name) {
      rewrite::Edits trial = edits;
      trial.trial = rewrite::LoopTrial::Timed;
      for (const LoopJob *loop : loops_) addLoop(trial, hasWays ? loop->edit : rewrite::LoopEdit{loop->edit.loop});
      return std::async(std::launch::async, build, rewrite::editSource(session_.source, trial).text, name);
    };
    auto building = std::pair(buildWith(false, "before"), buildWith(true, "after"));
    before_ = building.first.get();
    baseline_ = auditOf(before_, 0);
    const std::filesystem::path after = building.second.get();
    size_t ways = 0;
    for (const LoopJob *loop : loops_) ways = std::max(ways, loop->edit.ways.size());
    for (size_t way = 0; way < ways; ++way)
      if (BudgetClock::now() < end || std::ranges::any_of(loops_, [&](LoopJob *loop) { return isNewKind(*loop, way); }))
        tryWay(after, way);
    for (size_t number = 0; number < loops_.size(); ++number) decide(number);
  }

private:
  struct Best {
    size_t way;
    LoopTime time;
  };

  /// Each rewrite gets one run even when the budget is spent, since the builds have cost far more.
  static bool isNewKind(const LoopJob &loop, size_t way) {
    const std::vector<rewrite::Way> &ways = loop.edit.ways;
    return way < ways.size() && (way == 0 || rewriteOf(ways[way]) != rewriteOf(ways[way - 1]));
  }

  /// A kernel that is loaded on its first launch would add that to the loop.
  RunRecord auditOf(const std::filesystem::path &program, size_t way) const {
    return readRecord(
        runner_.audit(program, {{rewrite::kWayVariable, concat(way)}, {"CUDA_MODULE_LOADING", "EAGER"}}).record);
  }

  /// A graph runs the program's own kernels in its own order, so it can do without a comparison.
  std::string faultOf(const RunRecord &audit, bool needsProof) {
    if (audit.downloads == baseline_.downloads)
      return needsProof && audit.downloads.empty()
                 ? "this run of the program downloads nothing, so nothing can verify it"
                 : "";
    if (!isRepeatable_) isRepeatable_ = auditOf(before_, 0).downloads == baseline_.downloads;
    if (*isRepeatable_) return "the program then downloads other results";
    return needsProof ? "two runs of the program download different results, so nothing can verify it" : "";
  }

  void tryWay(const std::filesystem::path &program, size_t way) {
    RunRecord audit;
    std::string failure;
    try {
      audit = auditOf(program, way);
    } catch (const Error &error) {
      failure = error.what();
    }
    for (size_t number = 0; number < loops_.size(); ++number) {
      const LoopJob &loop = *loops_[number];
      if (way >= loop.edit.ways.size()) continue;
      const rewrite::Way &tried = loop.edit.ways[way];
      const std::string fault = failure.empty() ? faultOf(audit, rewriteOf(tried) != rewrite::Rewrite::Graph) : failure;
      LoopTime time = audit.loops[number];
      session_.console.log(concat("  the loop at ", loop.report.location.text(), ", ", describe(tried), ": ",
                                  describe(Times{baseline_.loops[number].ms, time.ms}), ", ",
                                  significant(time.allocatingMs), " ms of them for scratch memory; ",
                                  fault.empty() ? "same results" : fault));
      if (const std::string why = fault.empty() ? whyTooLong(loop, tried, time.ms) : fault; !why.empty()) {
        loop.decline(rewriteOf(tried), {why, loop.report.location});
        continue;
      }
      // Tiles of all shapes get the same memory, and the time for that varies more than theirs.
      const auto best = best_.find(number);
      const bool areTiles = best != best_.end() && rewriteOf(tried) == rewrite::Rewrite::JoinSteps &&
                            rewriteOf(loop.edit.ways[best->second.way]) == rewrite::Rewrite::JoinSteps;
      if (areTiles) {
        const double least = std::min(time.allocatingMs, best->second.time.allocatingMs);
        for (LoopTime *one : {&time, &best->second.time}) *one = {one->ms - one->allocatingMs + least, least};
      }
      if (best == best_.end() || time.ms < best->second.time.ms) best_[number] = {way, time};
      if (time.ms > 0) noteSpeedup(loop, rewriteOf(tried), baseline_.loops[number].ms / time.ms);
    }
  }

  /// A resident kernel holds the whole GPU, also where the launches left it free for other streams and programs.
  std::string whyTooLong(const LoopJob &loop, const rewrite::Way &way, double ms) const {
    if (!std::holds_alternative<rewrite::Resident>(way) || loop.edit.isForced) return "";
    double kernelsMs = 0;
    for (const Job *member : loop.members)
      if (const runtime::CapturedKernel *captured = capturedKernel(session_, *member->source))
        kernelsMs += captured->totalMs;
    return ms <= kernelsMs ? ""
                           : concat("a resident kernel would hold the GPU for ", significant(ms),
                                    " ms, where the launches take ", significant(kernelsMs));
  }

  static void noteSpeedup(const LoopJob &loop, rewrite::Rewrite rewrite, double speedup) {
    for (Job *member : loop.members)
      member->findings.bestSpeedup[rewrite] = std::max(member->findings.bestSpeedup[rewrite], speedup);
  }

  void decide(size_t number) {
    LoopJob &loop = *loops_[number];
    auto ways = std::exchange(loop.edit.ways, {});
    if (!best_.contains(number)) return;
    const Times times{baseline_.loops[number].ms, best_[number].time.ms};
    if (!loop.edit.isForced && times.beforeMs < std::max(times.afterMs * kLeastSpeedup, times.afterMs + kLeastGainMs))
      return;
    loop.edit.ways = {std::move(ways[best_[number].way])};
    if (times.afterMs > 0) loop.report.times = times;
  }

  const Session &session_;
  ProgramRunner runner_;
  std::vector<LoopJob *> loops_;
  std::filesystem::path before_;
  RunRecord baseline_;
  std::optional<bool> isRepeatable_;
  std::map<size_t, Best> best_;
};

void declineAll(std::vector<LoopJob> &loops, const std::string &why) {
  for (LoopJob &loop : loops)
    for (const auto &way : std::exchange(loop.edit.ways, {})) loop.decline(rewriteOf(way), {why, loop.report.location});
}

bool hasWays(const LoopJob &loop) { return !loop.edit.ways.empty(); }

} // namespace

void tryLoops(const Session &session, const rewrite::Edits &edits, const ProgramBuilder &build,
              std::vector<LoopJob> &loops, BudgetClock::time_point end) {
  std::vector<LoopJob *> open;
  for (LoopJob &loop : loops)
    if (hasWays(loop)) open.push_back(&loop);
  Trials(session, open).run(edits, build, end);
}

void chooseLoops(Session &session, std::vector<LoopJob> &loops, std::list<ChainJob> &chains, rewrite::Edits &edits,
                 BudgetClock::time_point end) {
  if (std::ranges::none_of(loops, hasWays)) return;
  const bool canMeasure = session.gpu && session.options.runArguments;
  if (!canMeasure && !loops.front().edit.isForced)
    return declineAll(loops, "only a GPU and --run can tell whether that pays");
  session.console.progress("trying the loops in the whole program");
  const Phase phase(session.console, "choose the loops' ways");
  const auto trial = [&](const std::string &text, const std::string &name) {
    return TrialBuild(session.toolchain, session.source, text, session.scratch.path() / ("loops-" + name));
  };
  rewrite::Edits chosen = edits;
  try {
    if (canMeasure)
      tryLoops(
          session, edits,
          [&](const std::string &text, const std::string &name) { return trial(text, name).buildProgram(); }, loops,
          end);
    for (LoopJob &loop : loops) {
      if (!hasWays(loop)) continue;
      loop.edit.ways.resize(1);
      loop.edit.headline = headlineOf(loop.report.launches, loop.report.times, session.device.name);
      addLoop(chosen, loop.edit);
    }
    if (chosen.loops.empty()) return;
    const std::string text = rewrite::editSource(session.source, chosen).text;
    const TrialBuild file = trial(text, "output");
    if (!canMeasure || session.source.architectures.size() > 1) file.checkSyntax();
    checkFusedCalls(file, text, session.toolchain);
  } catch (const std::exception &error) {
    session.console.warning(concat("the loops stay as they are: ", error.what()), loops.front().report.location);
    return declineAll(loops, concat("the program with its loop rewritten failed: ", error.what()));
  }
  edits = std::move(chosen);
  for (ChainJob &chain : chains)
    if (!chain.isDropped && std::ranges::count(edits.chains, &chain.chain, &rewrite::ChainEdit::chain) == 0)
      chain.drop({"its loop is rewritten as a whole", chain.report.location});
  for (LoopJob &loop : loops) {
    if (!hasWays(loop)) continue;
    loop.report.schedule = describe(loop.edit.ways[0]);
    for (Job *member : loop.members) member->findings.shipped.insert(rewriteOf(loop.edit.ways[0]));
  }
}

} // namespace warpsmith::tool
