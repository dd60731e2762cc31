// The search's Bench on a GPU: the pool compiles while this thread verifies and times what is ready.
#pragma once

#include "rewriters/pipeline/space.h"
#include "tool/session/job.h"

namespace warpsmith::tool {

/// One launch of one kernel, loaded on the GPU.
struct Workplace {
  Session &session;
  Builder &builder;
  Job &job;
  ObservedLaunch &launch;
  Replay &replay;
};

/// Failures and findings go into the job.
class GpuBench final : public Bench {
public:
  /// Candidates are made for the sample of `target`, and timed on it; the original takes `originalMs` there.
  GpuBench(const Workplace &place, Probe target, rewrite::SpaceOptions space, double originalMs,
           BudgetClock::time_point deadline);

  std::vector<rewrite::Schedule> neighbours(const Trial &trial) override;
  std::vector<rewrite::Schedule> blockShapes(const Trial &trial) override;
  std::vector<Trial> measure(const std::vector<rewrite::Schedule> &schedules) override;
  bool verifyThoroughly(const Trial &trial) override;
  std::vector<Lap> race(const std::vector<Trial> &trials) override;
  bool outOfTime() const override { return BudgetClock::now() > deadline_; }

  const Candidate &candidateOf(const Trial &trial) const { return measured_.at(trial.id); }

private:
  void anticipateClimb(std::vector<Trial> trials);
  std::optional<Trial> judge(Candidate candidate);
  /// Why the candidate is not worth running, or nothing.
  std::string whySkip(const Candidate &candidate);
  Trial accept(Candidate candidate, double ms);
  void fail(const Candidate &candidate, const std::string &reason);
  void log(const Candidate &candidate, std::string_view verdict) const;

  Workplace place_;
  Probe target_;
  rewrite::SpaceOptions space_;
  double originalMs_;
  double bestMs_;
  BudgetClock::time_point deadline_;
  std::vector<Order> pending_;
  /// The codes whose neighbours have been compiled on a guess.
  std::set<size_t> anticipated_;
  std::vector<Candidate> measured_;
  std::set<std::string> launchesSeen_;
  std::map<std::filesystem::path, size_t> codes_;
};

} // namespace warpsmith::tool
