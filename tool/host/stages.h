// Gives the launches of a sequence samples that belong together. A capture keeps one launch for all that differ only in
// their pointers, so which buffers two stages share is taken from the source.
#pragma once

#include "rewriters/program/chain.h"
#include "tool/session/job.h"

namespace warpsmith::tool {

struct Stages {
  std::vector<rewrite::Stage> stages;
  /// For each, its captured launch with the sample's pointers. Empty if the samples are guesses.
  std::vector<runtime::CapturedLaunch> captured;
  /// Why the next launch has none, if there is one.
  std::optional<Reason> obstacle;
};

/// For as many launches from `first` on as have a job and evidence.
Stages stagesOf(const Session &session, const std::vector<Job> &jobs, const frontend::LaunchSequence &sequence,
                size_t first);

} // namespace warpsmith::tool
