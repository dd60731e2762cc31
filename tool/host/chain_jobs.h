// Chains on their way through the flow. Each generated kernel is a job like any other.
#pragma once

#include "rewriters/emit/edit/edit_source.h"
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
  /// Whether it was dropped for a fault, which shorter chains of its launches may not have.
  bool hasFailed = false;
  ChainReport report;

  /// Notes the reason for each member.
  void drop(const Reason &reason);
  /// The rewrites that made it.
  rewrite::RewriteSet rewrites() const;
};

/// The longest chains of each sequence. With a GPU they may overlap; see rivals.h. What stood in the way of others goes
/// into the jobs' findings. With a builder, the shapes of loops' kernels are timed, until `end`.
std::list<ChainJob> findChains(Session &session, std::vector<Job> &jobs, Builder *builder = nullptr,
                               BudgetClock::time_point end = BudgetClock::time_point::max());

/// Chains of at most half as many launches, for each of `chains` that has failed since the last call.
std::list<ChainJob> splitFailedChains(Session &session, std::vector<Job> &jobs, std::list<ChainJob> &chains);

rewrite::Chip chipOf(const Session &session);

/// Null if --kernel leaves it out.
Job *jobOf(const Session &session, std::vector<Job> &jobs, const frontend::SiteRef &site);

/// Fills in the rest of a job that has its chain and its members.
void completeChainJob(const Session &session, ChainJob &job);

/// A generated kernel's rivals are measured against its own plain build. The final check has the real originals.
void buildPlain(Builder &builder, Job &job);

/// The chain's comment in the output.
std::string headlineOf(const std::vector<std::string> &launches, const rewrite::Chain &chain,
                       const std::optional<Times> &times, const std::string &device);

} // namespace warpsmith::tool
