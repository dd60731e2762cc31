// Each kernel is a heading followed by labelled rows.
#include "tool/report/summary.h"

#include "tool/report/numbers.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

std::string row(std::string_view label, std::string_view text) {
  return concat("  ", std::left, std::setw(12), label, " ", text, "\n");
}

std::string heading(const KernelReport &kernel) {
  if (kernel.isGenerated) return kernel.displayName + " (generated)\n";
  return concat(kernel.displayName, " (", kernel.location.file, ":", kernel.location.line, ")\n");
}

/// The kernel's own location is in the heading already.
std::string located(const Reason &reason, const KernelReport &kernel) {
  const bool addsNothing = reason.location.line == 0 || reason.location.text() == kernel.location.text();
  return addsNothing ? reason.text : concat(reason.text, " (", reason.location.text(), ")");
}

std::string timeRow(const KernelReport &kernel) {
  if (!kernel.times) return "";
  const Times &times = *kernel.times;
  if (kernel.variants.empty()) return row("time", significant(times.beforeMs) + " ms");
  return row("time", concat(describe(times), ", ", decimal(times.beforeMs / times.afterMs, 2), "x"));
}

std::string roofline(const model::Roofline &position) {
  return concat(significant(position.flopsPerByte), " flop/byte (ridge ", significant(position.ridge), "), ",
                significant(position.gigaflopsPerSecond), " GFLOP/s, ", significant(position.gigabytesPerSecond),
                " GB/s; floor ", significant(position.floorMilliseconds), " ms");
}

std::string figures(const Profile &profile) {
  std::string text = row("bound", classOf(profile)) + row("evidence", profile.classification.summary);
  if (profile.classification.roofline) text += row("roofline", roofline(*profile.classification.roofline));
  if (profile.counters) text += row("occupancy", decimal(profile.counters->occupancy, 0) + "%");
  if (profile.registers)
    text += row("registers", concat(*profile.registers, "; ", profile.spillBytes.value_or(0), " bytes spilled, ",
                                    profile.stackBytes.value_or(0), " bytes of stack"));
  return text;
}

std::string prospects(const KernelReport &kernel) {
  if (kernel.leftAlone) return row("left alone", located(*kernel.leftAlone, kernel));
  std::vector<std::string> applicable;
  std::string declined;
  for (const RewriteReport &rewrite : kernel.rewrites) {
    if (rewrite.fate == Fate::Applicable)
      applicable.push_back(rewrite.name);
    else
      declined += row(declined.empty() ? "declined" : "", rewrite.name + ": " + located(rewrite.detail, kernel));
  }
  return row("would try", applicable.empty() ? "nothing" : join(applicable, ", ")) + declined;
}

std::string withPlace(const Reason &reason) { return concat(reason.text, " (", reason.location.text(), ")"); }

std::string chainRows(const ChainReport &chain) {
  std::string text = concat(join(chain.launches, " -> "), " (", chain.location.file, ":", chain.location.line, ")\n",
                            row("runs as", join(chain.kernels, " -> ")));
  if (!chain.unobserved.empty()) text += row("not kept", join(chain.unobserved, ", "));
  for (const Reason &reason : chain.stillStored) text += row("still stored", withPlace(reason));
  if (chain.times && chain.apartMs)
    text += row("time", concat(describe(*chain.times), chain.steps > 0 ? " a step, " : ", ",
                               decimal(chain.times->beforeMs / chain.times->afterMs, 2), "x; ",
                               significant(*chain.apartMs), " ms if optimized one by one"));
  return text;
}

std::string loopRows(const LoopReport &loop) {
  std::string text;
  if (loop.isBoundByLaunches)
    text += row("bound", concat("launches: a kernel runs for ", significant(loop.msPerLaunch.value()), " ms",
                                loop.msPerGap ? ", after a gap of " + significant(*loop.msPerGap) + " ms" : ""));
  if (!loop.schedule.empty()) text += row("rewrites", loop.schedule);
  if (loop.times)
    text += row("time", concat(describe(*loop.times), " in the whole program, ",
                               decimal(loop.times->beforeMs / loop.times->afterMs, 2), "x"));
  return text.empty() ? ""
                      : concat("the loop over ", join(loop.launches, ", "), " (", loop.location.file, ":",
                               loop.location.line, ")\n", text);
}

std::string transferRows(const TransferReport &transfers) {
  std::string text;
  if (transfers.transferMs && transfers.kernelMs && *transfers.transferMs > *transfers.kernelMs)
    text += row("balance", concat(significant(*transfers.transferMs), " ms in copies, ",
                                  significant(*transfers.kernelMs), " ms in kernels"));
  if (transfers.wouldPay) text += row("hint", "--transfers would pin or overlap copies that this program repeats");
  if (!transfers.pinned.empty()) text += row("pinned", join(transfers.pinned, ", "));
  for (const Location &loop : transfers.overlapped) text += row("overlapped", "the loop at " + loop.text());
  for (const Reason &reason : transfers.declined) text += row("declined", withPlace(reason));
  if (transfers.times)
    text += row("whole run", describe(*transfers.times));
  else if (!transfers.pinned.empty() || !transfers.overlapped.empty())
    text += row("whole run", "unmeasured and unverified");
  return text.empty() ? "" : "transfers\n" + text;
}

/// Whether its replays took much more or less than its launches did in the program, as when its data changes.
bool isTimedAtypically(const KernelReport &kernel) {
  constexpr double kLeastRatio = 1.5, kLeastMs = 0.02;
  if (kernel.variants.empty() || !kernel.times || kernel.capturedMs <= 0) return false;
  const auto [shorter, longer] = std::minmax(kernel.capturedMs, kernel.times->beforeMs);
  return longer > shorter * kLeastRatio && longer > shorter + kLeastMs;
}

std::string programRows(const Report &report) {
  std::string text;
  if (const std::optional<double> speedup = kernelSpeedupOf(report))
    text += row("kernels", concat(decimal(*speedup, 2), "x over all launches, ", basisOfKernelSpeedup(report)));
  if (const std::string run = describe(report.wholeRun); !run.empty()) text += row("whole run", run);
  return text.empty() ? "" : "the program\n" + text;
}

} // namespace

std::optional<double> kernelSpeedupOf(const Report &report) {
  // Replays do not show what a loop's launches cost.
  if (!report.measured ||
      std::ranges::any_of(report.loops, [](const LoopReport &loop) { return !loop.schedule.empty(); }))
    return std::nullopt;
  double before = 0, after = 0;
  for (const KernelReport &kernel : report.kernels) {
    if (kernel.isGenerated || !kernel.timeShare) continue;
    std::optional<Times> times = kernel.variants.empty() ? std::nullopt : kernel.times;
    for (const ChainReport &chain : report.chains)
      if (chain.times && std::ranges::count(chain.launches, kernel.displayName) > 0) times = chain.times;
    before += *kernel.timeShare;
    after += *kernel.timeShare * (times ? times->afterMs / times->beforeMs : 1);
  }
  return after > 0 && after != before ? std::optional(before / after) : std::nullopt;
}

std::string basisOfKernelSpeedup(const Report &report) {
  const auto kernel = std::ranges::find_if(report.kernels, isTimedAtypically);
  if (kernel == report.kernels.end()) return "by the times below";
  return concat("if the times below are typical; but ", kernel->displayName, " averages ",
                significant(kernel->capturedMs), " ms in the program");
}

std::string describe(const WholeRunReport &run) {
  std::vector<std::string> parts;
  if (run.times)
    parts.push_back(concat(describe(*run.times), " from launches to results, of the ",
                           std::llround(run.processMs.value_or(0)), " ms that the original runs"));
  if (run.hasSameDownloads) parts.emplace_back("it downloads the same bytes");
  if (!run.note.empty()) parts.push_back(run.note);
  return join(parts, "; ");
}

std::string classOf(const Profile &profile) {
  const model::Classification &found = profile.classification;
  const std::string_view resource = model::nameOf(found.resource);
  return concat(model::nameOf(found.bound), resource.empty() ? "" : concat(" (", resource, ")"), ", from ",
                found.evidence == model::Evidence::Model ? "the " : "", model::nameOf(found.evidence));
}

std::string describe(const Times &times) {
  return concat(significant(times.beforeMs), " -> ", significant(times.afterMs), " ms");
}

std::string optimizeSummary(const Report &report) {
  std::string text = programRows(report);
  size_t rewritten = 0, written = 0;
  for (const KernelReport &kernel : report.kernels) {
    text += heading(kernel);
    text += row("bound", classOf(kernel.before) + (kernel.after ? "; now " + classOf(*kernel.after) : ""));
    if (kernel.leftAlone) text += row("left alone", located(*kernel.leftAlone, kernel));
    if (!kernel.advice.empty()) text += row("you could", kernel.advice);
    for (const VariantReport &variant : kernel.variants)
      text += row(variant.anyAlignment ? "odd sizes" : "rewrites", variant.schedule);
    text += timeRow(kernel);
    if (!kernel.launcher.empty()) text += row("call", kernel.launcher);
    if (kernel.largestError > 0)
      text += row("error", concat("at most ", std::setprecision(2), kernel.largestError, " of the largest value"));
    for (const Reason &kept : kernel.keptExact) text += row("kept exact", kept.text);
    for (const Hint &hint : kernel.hints)
      text += row("hint", concat(hint.change, ": ", decimal(hint.speedup, 1), "x with --numerics ", hint.numerics));
    const auto joinsChain = [](const RewriteReport &rewrite) {
      return rewrite.fate == Fate::Applied &&
             std::set<std::string>{"fuse-kernels", "pack", "join-steps", "persist", "graph"}.contains(rewrite.name);
    };
    if (kernel.isGenerated) continue;
    ++written;
    rewritten += !kernel.variants.empty() || std::ranges::any_of(kernel.rewrites, joinsChain) ? 1 : 0;
  }
  for (const ChainReport &chain : report.chains) text += chainRows(chain);
  for (const LoopReport &loop : report.loops) text += loopRows(loop);
  if (!report.forwarded.empty())
    text += concat("launches of ", join(report.forwarded, ", "), " go to the launchers of other files\n");
  text += transferRows(report.transfers);
  text += concat(report.output.empty() ? report.source : "wrote " + report.output, ": ", rewritten, " of ",
                 counted(written, "kernel"), " rewritten");
  if (rewritten != 0)
    text += report.measured ? ", verified and timed on " + report.device : ", unmeasured and unverified";
  return text + "\n";
}

std::string analysisSummary(const Report &report) {
  std::string text = concat(report.source, ": ", counted(report.kernels.size(), "kernel"), ", ",
                            report.measured ? "measured on " : "modelled for ", report.device, "\n");
  for (const KernelReport &kernel : report.kernels) {
    text += "\n" + heading(kernel) + figures(kernel.before) + timeRow(kernel);
    if (kernel.timeShare)
      text += row("share", concat(decimal(100 * *kernel.timeShare, 0), "% of the file's kernel time, in ",
                                  counted(kernel.launches, "launch", "es")));
    for (const model::UncoalescedAccess &access : kernel.uncoalesced)
      text += row("uncoalesced", access.location.text() + ": " + access.text());
    text += prospects(kernel);
  }
  for (const LoopReport &loop : report.loops)
    if (loop.isBoundByLaunches) text += "\n" + loopRows(loop);
  const std::string transfers = transferRows(report.transfers);
  return text + (transfers.empty() ? "" : "\n") + transfers;
}

} // namespace warpsmith::tool
