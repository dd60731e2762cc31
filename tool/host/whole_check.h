// The last word on a file: the program as a whole, beside the original.
#pragma once

#include "tool/host/loop_jobs.h"
#include "tool/host/whole_runs.h"

#include <future>

namespace warpsmith::tool {

class WholeCheck {
public:
  /// What cannot go into the output: one of a kernel's edit, a chain and a loop.
  struct Culprit {
    const frontend::KernelSource *kernel = nullptr;
    const rewrite::Chain *chain = nullptr;
    const frontend::HeldLoop *loop = nullptr;
    std::string fault;
  };

  WholeCheck(const Session &session, ProgramBuilder build);
  /// Gives up the builds that were started in vain.
  ~WholeCheck() { done_.request_stop(); }

  /// Starts the builds that `run` will need if the edits stay so, and a run of the original.
  void anticipate(const rewrite::Edits &edits);
  /// Takes out of `edits`, one by one, what makes the program fail, download other bytes or run longer.
  std::vector<Culprit> run(rewrite::Edits &edits, WholeRunReport &report);

private:
  using Run = ProgramRunner::Audited;

  std::shared_future<std::filesystem::path> programWith(rewrite::Edits edits);
  Run runWith(const rewrite::Edits &edits);
  std::string faultOf(const rewrite::Edits &edits, WholeRunReport &report);

  const Session &session_;
  ProgramBuilder build_;
  ProgramRunner runner_;
  std::stop_source done_;
  /// By their texts.
  std::map<std::string, std::shared_future<std::filesystem::path>> programs_;
  std::vector<Run> originals_;
  std::future<Run> firstOriginal_;
};

/// Notes in the jobs that the culprit is not in the output.
void dropCulprit(const WholeCheck::Culprit &culprit, Session &session, std::vector<Job> &jobs,
                 std::list<ChainJob> &chains, std::vector<LoopJob> &loops);

} // namespace warpsmith::tool
