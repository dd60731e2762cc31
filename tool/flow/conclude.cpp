// A rewrite's fate is the furthest that any variant got with it.
#include "tool/flow/conclude.h"

#include "rewriters/pipeline/passes.h"
#include "tool/flow/show_ir.h"
#include "tool/report/html_report.h"
#include "tool/report/json_report.h"

namespace warpsmith::tool {
namespace {

Reason whyDeclined(const Session &session, const Job &job, rewrite::Rewrite rewrite) {
  const Location &kernel = job.source->location;
  if (!session.options.allowed.contains(rewrite)) return {"--only or --skip excludes it", kernel};
  if (rewrite == rewrite::Rewrite::Tensor && !session.buildsForTensorCores())
    return {"it takes a build with -arch=sm_80 or later", kernel};
  if (job.findings.legal.contains(rewrite)) {
    if (session.gpu) return {"every candidate that had it failed or was pruned", kernel};
    return job.report.leftAlone.value_or(Reason{"it is legal, but the model's choice does without it", kernel});
  }
  if (const auto found = job.findings.declined.find(rewrite); found != job.findings.declined.end())
    return {found->second.text, found->second.location.file.empty() ? kernel : found->second.location};
  const Reason idle = job.doubt.value_or(Reason{"it has nothing to work on in this kernel", kernel});
  const bool wasSearched = !job.findings.bestSpeedup.empty();
  return wasSearched ? idle : job.report.leftAlone.value_or(idle);
}

RewriteReport fateOf(const Session &session, const Job &job, const rewrite::Pass &entry) {
  const std::string name(entry.name);
  for (const Choice &choice : job.choices)
    if (choice.variant().applied.contains(*entry.rewrite)) return {name, Fate::Applied};
  if (job.findings.shipped.contains(*entry.rewrite)) return {name, Fate::Applied};
  if (const auto lost = job.findings.bestSpeedup.find(*entry.rewrite); lost != job.findings.bestSpeedup.end())
    return {name, Fate::Lost, {}, lost->second};
  if (session.options.output.empty() && job.findings.legal.contains(*entry.rewrite)) return {name, Fate::Applicable};
  return {name, Fate::Declined, whyDeclined(session, job, *entry.rewrite)};
}

KernelReport reportOf(const Session &session, const Job &job) {
  KernelReport kernel = job.report;
  if (job.doubt && !job.choices.empty())
    kernel.advice = "give --numerics reorder to have its code rewritten too, since its float bits cannot be kept";
  std::set<std::string> approximations;
  for (const Choice &choice : job.choices)
    for (const auto &entry : choice.variant().approximations) approximations.insert(entry.first);
  kernel.approximations.assign(approximations.begin(), approximations.end());
  for (const rewrite::Pass &entry : rewrite::catalog()) kernel.rewrites.push_back(fateOf(session, job, entry));
  return kernel;
}

} // namespace

Report conclude(const Session &session, const std::vector<Job> &jobs, const std::list<ChainJob> &chains,
                Report report) {
  const Options &options = session.options;
  report.source = options.source;
  report.sourceText = session.source.original;
  report.output = options.output;
  report.measured = session.gpu != nullptr;
  report.device = session.device.name;
  report.peakGigaflops = session.device.peakFlops() / 1e9;
  report.peakGigabytesPerSecond = session.device.dramBytesPerSecond / 1e9;
  report.architecture = session.toolchain.architecture;
  report.nvccVersion = session.toolchain.nvcc.version;
  report.nvccFlags = options.nvccFlags;
  report.numerics = kNumericsNames.at(static_cast<size_t>(options.numerics));
  report.tolerance = options.tolerance;
  report.ir = showIr(session, jobs);
  report.warnings = session.console.warnings();
  for (const Job &job : jobs) report.kernels.push_back(reportOf(session, job));
  for (const ChainJob &chain : chains) {
    if (chain.isDropped) continue;
    report.chains.push_back(chain.report);
    for (const Job &job : chain.jobs) report.kernels.emplace_back(reportOf(session, job)).leftAlone.reset();
  }
  for (const std::filesystem::path &path : options.reports)
    writeFileAtomically(path, path.extension() == ".html" ? toHtml(report) : toJson(report));
  return report;
}

} // namespace warpsmith::tool
