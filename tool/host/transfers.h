// pin and streams: chooses the rewrites of host allocations and copies, and checks them by whole runs of the program.
#pragma once

#include "rewriters/emit/edit/edit_source.h"
#include "tool/host/whole_runs.h"
#include "tool/session/job.h"

namespace warpsmith::tool {

/// All that is legal and allowed. The others go into the report.
rewrite::TransferEdits legalTransfers(const frontend::SourceFile &source, const rewrite::RewriteSet &allowed,
                                      TransferReport &report);

/// Runs the program with the edits' transfers and without. Returns why they cannot be shipped, or an empty string.
std::string checkByWholeRuns(const Session &session, const rewrite::Edits &edits, const ProgramBuilder &build,
                             TransferReport &report);

/// Sets the edits' transfers if --transfers asks for that, and notes each job's findings.
TransferReport chooseTransfers(Session &session, std::vector<Job> &jobs, rewrite::Edits &edits);

} // namespace warpsmith::tool
