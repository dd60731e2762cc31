// join-steps, persist and graph: the loops that could have them, and the ways in which each could run.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

struct LoopJob {
  /// Its ways are the likeliest first. Once it is chosen, it has one.
  rewrite::LoopEdit edit;
  /// The jobs of the kernels that it launches.
  std::vector<Job *> members;
  LoopReport report;

  /// Notes for each member why the rewrite is not made.
  void decline(rewrite::Rewrite rewrite, const Reason &reason) const;
};

/// What a source's loops are joined with, but for JoinOptions::leastLaunches.
rewrite::JoinOptions joinOptionsFor(const frontend::SourceFile &source, const rewrite::RewriteSet &allowed);

/// One for each loop that the captured run may have gone through. Some have no way.
std::vector<LoopJob> findLoops(Session &session, std::vector<Job> &jobs);

/// Adds the loop, and takes out the chains that have one of its launches.
void addLoop(rewrite::Edits &edits, const rewrite::LoopEdit &loop);

/// As in "join-steps 64x64 cells, 8 a thread".
std::string describe(const rewrite::Way &way);

/// The comment in the output.
std::string headlineOf(const std::vector<std::string> &launches, const std::optional<Times> &times,
                       const std::string &device);

} // namespace warpsmith::tool
