#include "tool/host/transfers.h"

#include "rewriters/emit/edit/audit.h"
#include "support/text.h"
#include "tool/report/summary.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

using rewrite::Rewrite;
using Audit = rewrite::TransferEdits::Audit;

constexpr size_t kTimedRuns = 3;
/// A process's time varies by at least this share, mostly in starting CUDA.
constexpr double kLeastNoise = 0.03;

void noteBalance(const Session &session, TransferReport &report) {
  if (!session.capture || session.capture->transferMs <= 0) return;
  report.transferMs = session.capture->transferMs;
  report.pageableMs = session.capture->pageableMs;
  report.kernelMs = 0;
  for (const runtime::CapturedKernel &kernel : session.capture->kernels) *report.kernelMs += kernel.totalMs;
}

std::string faultOf(const Session &session, const rewrite::Edits &edits, TransferReport &report) {
  const auto trial = [&](const std::string &text, const std::string &name) {
    const char *attempt = edits.transfers.overlapped.empty() ? "pin-" : "streams-";
    return TrialBuild(session.toolchain, session.source, text, session.scratch.path() / (attempt + name));
  };
  try {
    trial(rewrite::editSource(session.source, edits).text, "syntax").checkSyntax();
    if (!session.gpu || !session.options.runArguments) return "";
    return checkByWholeRuns(
        session, edits,
        [&](const std::string &text, const std::string &name) { return trial(text, name).buildProgram(); }, report);
  } catch (const std::exception &error) {
    return error.what();
  }
}

/// If both together fail, pinning is tried alone.
void keepWhatPasses(const Session &session, rewrite::Edits &edits, TransferReport &report, Findings &findings) {
  rewrite::TransferEdits &transfers = edits.transfers;
  while (!transfers.pinned.empty() || !transfers.overlapped.empty()) {
    session.console.progress("checking the rewritten transfers");
    const std::string fault = faultOf(session, edits, report);
    if (fault.empty()) return;
    const bool overlaps = !transfers.overlapped.empty();
    const Reason reason{concat(overlaps ? "overlapping" : "pinning", " is dropped: ", fault),
                        overlaps ? transfers.overlapped[0]->location : transfers.pinned[0]->location};
    report.declined.push_back(findings.declined[overlaps ? Rewrite::Streams : Rewrite::Pin] = reason);
    report.times.reset();
    if (overlaps)
      transfers.overlapped.clear();
    else
      transfers.pinned.clear();
  }
}

template <typename Candidate>
Reason whyNone(const std::vector<Candidate> &candidates, const char *whenThereIsNone) {
  const auto refused = std::ranges::find_if(candidates, [](const Candidate &one) { return one.obstacle.has_value(); });
  if (candidates.empty()) return {whenThereIsNone, {}};
  return refused != candidates.end() ? *refused->obstacle : Reason{"it needs --transfers", candidates[0].location};
}

} // namespace

rewrite::TransferEdits legalTransfers(const frontend::SourceFile &source, const rewrite::RewriteSet &allowed,
                                      TransferReport &report) {
  rewrite::TransferEdits edits;
  for (const frontend::HostBuffer &buffer : source.host.hostBuffers) {
    if (!allowed.contains(Rewrite::Pin)) break;
    if (buffer.obstacle)
      report.declined.push_back(
          {concat("pinning '", buffer.name, "': ", buffer.obstacle->text), buffer.obstacle->location});
    else
      edits.pinned.push_back(&buffer);
  }
  for (const frontend::CopyLoop &loop : source.host.copyLoops) {
    if (!allowed.contains(Rewrite::Streams)) break;
    if (loop.obstacle)
      report.declined.push_back({concat("overlapping the loop at line ", loop.location.line, ": ", loop.obstacle->text),
                                 loop.obstacle->location});
    else
      edits.overlapped.push_back(&loop);
  }
  return edits;
}

std::string checkByWholeRuns(const Session &session, const rewrite::Edits &edits, const ProgramBuilder &build,
                             TransferReport &report) {
  const auto buildAs = [&](Audit audit, const char *name) {
    rewrite::Edits audited = edits;
    audited.transfers.audit = audit;
    return std::async(std::launch::async, build, rewrite::editSource(session.source, audited).text, name);
  };
  auto building = std::pair(buildAs(Audit::Blocking, "before"), buildAs(Audit::Overlapped, "after"));
  const std::filesystem::path before = building.first.get(), after = building.second.get();
  const ProgramRunner runner(session);
  const std::string expected = runner.audit(before).record;
  if (expected.empty() && !edits.transfers.overlapped.empty())
    return "this run of the program downloads nothing, so nothing can verify it";
  if (runner.audit(after).record != expected) {
    // Pinning changes no value, so a program that disagrees with itself can still have it.
    if (runner.audit(before).record == expected) return "the program downloads other results";
    if (!edits.transfers.overlapped.empty())
      return "two runs of the program download different results, so nothing can verify it";
  }
  std::array<double, kTimedRuns> beforeMs{}, afterMs{};
  for (size_t turn = 0; turn < kTimedRuns; ++turn) {
    beforeMs.at(turn) = runner.run(before).ms;
    afterMs.at(turn) = runner.run(after).ms;
  }
  std::ranges::sort(beforeMs);
  std::ranges::sort(afterMs);
  const Times times{beforeMs[kTimedRuns / 2], afterMs[kTimedRuns / 2]};
  report.times = times;
  const double noise = std::max(beforeMs.back() - beforeMs.front(), kLeastNoise * times.beforeMs);
  const bool isForced =
      session.options.forced.contains(edits.transfers.overlapped.empty() ? Rewrite::Pin : Rewrite::Streams);
  return isForced || times.afterMs <= times.beforeMs + noise ? "" : "the whole run gets slower, " + describe(times);
}

TransferReport chooseTransfers(Session &session, std::vector<Job> &jobs, rewrite::Edits &edits) {
  TransferReport report;
  noteBalance(session, report);
  const frontend::HostProgram &host = session.source.host;
  Findings findings{.declined = {{Rewrite::Pin, whyNone(host.hostBuffers, "no host buffer is copied again and again")},
                                 {Rewrite::Streams, whyNone(host.copyLoops, "no loop both copies and launches")}}};
  const rewrite::TransferEdits legal = legalTransfers(session.source, session.options.allowed, report);
  if (session.options.transfers) {
    edits.transfers = legal;
    keepWhatPasses(session, edits, report, findings);
  } else {
    report.declined.clear();
    const bool pinningPays = !legal.pinned.empty() && (!report.pageableMs || *report.pageableMs > *report.kernelMs / 4);
    report.wouldPay =
        pinningPays || (!legal.overlapped.empty() && report.transferMs && *report.transferMs > *report.kernelMs / 4);
  }
  for (const frontend::HostBuffer *buffer : edits.transfers.pinned) report.pinned.push_back(buffer->name);
  for (const frontend::CopyLoop *loop : edits.transfers.overlapped) report.overlapped.push_back(loop->location);
  for (Job &job : jobs) {
    job.findings.declined.insert(findings.declined.begin(), findings.declined.end());
    if (!report.pinned.empty()) job.findings.shipped.insert(Rewrite::Pin);
    if (!report.overlapped.empty()) job.findings.shipped.insert(Rewrite::Streams);
  }
  return report;
}

} // namespace warpsmith::tool
