// Chains on their way through the flow. Each generated kernel is a job like any other.
#pragma once

#include "rewriters/edit/edit_source.h"
#include "tool/host/stages.h"

#include <list>

namespace warpsmith::tool {

/// Its parts point to each other, so it stays where it is.
struct ChainJob {
  const frontend::LaunchSequence *sequence = nullptr;
  rewrite::ChainOptions options;
  Stages stages;
  rewrite::Chain chain;
  /// The jobs of the stages' own kernels.
  std::vector<Job *> members;

  /// One of each for each generated launch; no captured ones if the samples are guesses.
  std::list<frontend::KernelSource> kernels;
  std::list<runtime::CapturedLaunch> captured;
  std::vector<Job> jobs;
  /// All the stages as one launch, in the order of Chain's variables.
  runtime::CapturedLaunch whole;

  bool isDropped = false;
  ChainReport report;

  /// Notes the reason for each member.
  void drop(const Reason &reason);
  /// The rewrites that made it.
  rewrite::RewriteSet rewrites() const;
};

/// The longest chains of each sequence. With a GPU they may overlap; see rivals.h. What stood in the way of others goes
/// into the jobs' findings.
std::list<ChainJob> findChains(Session &session, std::vector<Job> &jobs);

/// The kernel's comment in the output.
std::string headlineOf(const std::vector<std::string> &launches, const std::optional<Times> &times,
                       const std::string &device);

} // namespace warpsmith::tool
