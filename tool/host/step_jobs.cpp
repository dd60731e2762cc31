#include "tool/host/step_jobs.h"

#include "rewriters/program/steps.h"
#include "support/text.h"
#include "tool/measure/launches.h"
#include "tool/report/numbers.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

using rewrite::March;
using rewrite::Rewrite;

constexpr int kFewestSteps = 3, kMostSteps = 9;

bool isChained(const frontend::LaunchSequence &loop, const std::list<ChainJob> &chains) {
  return std::ranges::any_of(chains, [&](const ChainJob &chain) {
    const auto own = std::span(chain.sequence->launches).subspan(chain.chain.first, chain.members.size());
    const auto placeOf = [](const frontend::SequenceLaunch &launch) {
      return std::pair(launch.site.kernel, launch.site.site);
    };
    return std::ranges::find_first_of(own, loop.launches, {}, placeOf, placeOf) != own.end();
  });
}

class StepSearch {
public:
  StepSearch(Session &session, Job &member, const frontend::LaunchSequence &loop, Stages stages,
             const rewrite::ChainOptions &options)
      : session_(session), member_(member), loop_(loop), stages_(std::move(stages)), options_(options),
        isForced_(session.options.forced.contains(Rewrite::FuseKernels)) {}

  /// Returns why it added no chain.
  std::optional<Reason> addTo(std::list<ChainJob> &chains, Builder *builder, BudgetClock::time_point end) {
    // The loop's own trips are not captured, and are at most these.
    const uint64_t launches = stages_.captured.empty() ? UINT64_MAX : stages_.captured.front().count;
    const int mostSteps = static_cast<int>(std::clamp<uint64_t>(launches - 1, kFewestSteps, kMostSteps));
    auto found = rewrite::marchesFor(loop_, stages_.stages[0], options_, mostSteps, chipOf(session_));
    if (const auto *reason = std::get_if<Reason>(&found)) return *reason;
    if (!isForced_) {
      if (launches <= kFewestSteps) return Reason{"the loop makes too few steps to join"};
      if (member_.share < kNegligibleShare) return Reason{"its steps take too little of the file's time"};
      if (!builder) {
        member_.findings.legal.insert(Rewrite::FuseKernels);
        return Reason{"only a measurement can tell whether joining its steps pays"};
      }
      if (BudgetClock::now() > end) return Reason{"the --budget ran out before its steps could be joined"};
    }
    auto &marches = std::get<std::vector<March>>(found);
    for (March &march : marches) march.takesAnySize = isForced_;
    add(builder ? fastest(marches, *builder, std::max<uint64_t>(launches, kFewestSteps + 1)) : marches.front(), chains);
    return std::nullopt;
  }

private:
  /// Throws Error if the shape is refused.
  ChainJob &add(const March &march, std::list<ChainJob> &chains) const {
    rewrite::Chaining made = rewrite::makeSteps(loop_, stages_.stages[0], march, options_);
    if (!made.chain) throw Error(made.declined.at(Rewrite::FuseKernels).text);
    ChainJob &job = chains.emplace_back(ChainJob{&loop_, options_, stages_, std::move(*made.chain), {&member_}});
    completeChainJob(session_, job);
    job.jobs.front().leaveAlone("its shape was chosen with its loop");
    return job;
  }

  runtime::Launch launchFor(const March &march, Builder &builder) const {
    std::list<ChainJob> trial;
    Job &generated = add(march, trial).jobs.front();
    buildPlain(builder, generated);
    const ObservedLaunch &launch = generated.launches.front();
    return launchOf(generated.original, *launch.captured, launch.sample);
  }

  /// By the time of all the launches, of which those left over are made one by one.
  March fastest(const std::vector<March> &marches, Builder &builder, uint64_t launches) const {
    session_.console.progress("joining the steps of " + member_.source->displayName);
    std::vector<std::future<runtime::Launch>> orders;
    for (const March &march : marches) {
      const auto task = std::make_shared<std::packaged_task<runtime::Launch()>>(
          [this, &march, &builder] { return launchFor(march, builder); });
      orders.push_back(task->get_future());
      session_.pool.submit([task] { (*task)(); });
    }
    // The tasks use what this function holds.
    for (const std::future<runtime::Launch> &order : orders) order.wait();
    std::vector<runtime::Launch> candidates;
    for (std::future<runtime::Launch> &order : orders) candidates.push_back(order.get());

    session_.loaded.reset();
    Replay replay(*session_.gpu, session_.console, *session_.capture, stages_.captured.front(), member_.original, {});
    const std::vector<Lap> laps = replay.race(stages_.stages[0].sample, std::move(candidates));
    const bool isTuned = !member_.choices.empty() && member_.choices.front().times;
    const double singleMs = isTuned ? member_.choices.front().times->afterMs : laps.at(0).ms;
    std::vector<double> totals;
    for (const March &march : marches) {
      const uint64_t joined = (launches - 1) / march.steps, left = launches - joined * march.steps;
      const double ms = laps.at(totals.size() + 1).ms;
      totals.push_back(static_cast<double>(joined) * ms + static_cast<double>(left) * singleMs);
      session_.console.log(concat("  ", march.steps, " steps, ", march.threads[0], "x", march.threads[1],
                                  " threads of ", march.rows, " rows, ", march.blocks, " blocks: ", significant(ms),
                                  " ms"));
    }
    return marches.at(std::ranges::min_element(totals) - totals.begin());
  }

  Session &session_;
  Job &member_;
  const frontend::LaunchSequence &loop_;
  Stages stages_;
  const rewrite::ChainOptions &options_;
  bool isForced_;
};

} // namespace

void joinSteps(Session &session, std::vector<Job> &jobs, Builder *builder, BudgetClock::time_point end,
               rewrite::ChainOptions &options, std::list<ChainJob> &chains) {
  for (const frontend::LaunchSequence &loop : session.source.host.stepLoops) {
    const Location &where = loop.launches.front().location;
    Job *member = jobOf(session, jobs, loop.launches.front().site);
    if (!member || isChained(loop, chains)) continue;
    std::optional<Reason> reason;
    try {
      Stages stages = stagesOf(session, jobs, {.launches = {loop.launches.front()}}, 0);
      reason = stages.stages.empty()
                   ? stages.obstacle
                   : StepSearch(session, *member, loop, std::move(stages), options).addTo(chains, builder, end);
    } catch (const std::exception &error) {
      reason = {concat("its steps could not be joined: ", error.what())};
      session.console.warning(concat("'", member->source->displayName, "': ", reason->text), where);
    }
    if (!reason) {
      options.identifiers.insert(chains.back().report.kernels.front());
      continue;
    }
    if (reason->location.line == 0) reason->location = where;
    session.console.log(concat("  no joined steps at ", reason->location.text(), ": ", reason->text));
    member->findings.declined[Rewrite::FuseKernels] = *reason;
  }
}

} // namespace warpsmith::tool
