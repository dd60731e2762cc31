#include "tool/report/html_report.h"

#include "tool/report/charts.h"
#include "tool/report/markup.h"
#include "tool/report/numbers.h"
#include "tool/report/side_by_side.h"
#include "tool/report/summary.h"

namespace warpsmith::tool {
namespace {

constexpr const char *kPageHead = R"(<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2430; background: #fff; max-width: 1180px; margin: 24px auto; padding: 0 20px; }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere; }
h2 { margin: 26px 0 8px; font-size: 19px; border-bottom: 1px solid #d8dde5; overflow-wrap: anywhere; }
h3 { margin: 0 0 6px; font-size: 15px; }
small, figcaption, .lead { color: #5b6575; font-weight: normal; }
small, figcaption { font-size: 13px; }
table { border-collapse: collapse; }
th { text-align: left; font-weight: 600; padding-right: 16px; vertical-align: top; }
.facts th { white-space: nowrap; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)); gap: 12px 40px; margin: 14px 0; }
figure { margin: 0; overflow-x: auto; }
svg text { font-size: 11px; fill: #39424f; }
.grid { stroke: #e6e9ee; } .roof { stroke: #1d2430; stroke-width: 2; } .move { stroke: #8b95a5; stroke-dasharray: 3 2; }
.before { fill: #8b95a5; background: #8b95a5; } .after { fill: #1f6fd0; background: #1f6fd0; }
.bars { width: 100%; } .bars th { width: 25%; font-weight: normal; overflow-wrap: anywhere; }
.bar { font-size: 13px; white-space: nowrap; } .bar span { display: inline-block; height: 11px; margin-right: 6px; }
.heat td, .heat th { padding: 2px 9px; text-align: center; font-size: 13px; border: 1px solid #fff; }
summary { cursor: pointer; color: #1f6fd0; }
.sides { display: grid; grid-template-columns: 1fr 1fr; column-gap: 12px; } .sides > div { overflow-x: auto; }
pre { margin: 0; font: 12px/1.4 ui-monospace, monospace; }
pre i { display: inline-block; width: 4ch; margin-right: 1.5ch; text-align: right; font-style: normal; color: #8b95a5; user-select: none; }
.old { background: #fdf0ee; } .new { background: #eaf4ff; }
</style>)";

std::string fact(std::string_view label, std::string_view text) {
  return text.empty() ? "" : element("tr", element("th", escaped(label)), element("td", escaped(text)));
}

std::string placed(const Reason &reason) {
  return reason.location.file.empty() ? reason.text : concat(reason.text, " (", reason.location.text(), ")");
}

std::string factsOf(const KernelReport &kernel) {
  std::string rows = fact("Bound", concat(classOf(kernel.before), ": ", kernel.before.classification.summary));
  if (kernel.after) rows += fact("Now", concat(classOf(*kernel.after), ": ", kernel.after->classification.summary));
  for (const model::UncoalescedAccess &access : kernel.uncoalesced)
    rows += fact("Uncoalesced", placed({access.text(), access.location}));
  if (kernel.leftAlone) rows += fact("Left alone", placed(*kernel.leftAlone));
  rows += fact("You could", kernel.advice);
  for (const VariantReport &variant : kernel.variants)
    rows += fact(variant.anyAlignment ? "Odd sizes" : "Rewrites", variant.schedule);
  for (const Hint &hint : kernel.hints)
    rows += fact("Hint", concat(hint.change, ": ", decimal(hint.speedup, 1), "x with --numerics ", hint.numerics));
  if (kernel.largestError > 0) rows += fact("Largest error", concat(kernel.largestError));
  return element("table class='facts'", rows, fact("Call", kernel.launcher));
}

std::string othersOf(const KernelReport &kernel) {
  // Rewrites that have one reason share a row.
  std::vector<std::pair<std::string, std::vector<std::string>>> reasons;
  for (const RewriteReport &rewrite : kernel.rewrites) {
    if (rewrite.fate == Fate::Applied) continue;
    const std::string reason = rewrite.fate == Fate::Applicable ? "would be tried"
                               : rewrite.fate == Fate::Lost
                                   ? concat("measured, and reached at best ", decimal(rewrite.bestSpeedup, 2), "x")
                                   : placed(rewrite.detail);
    auto known = std::ranges::find(reasons, reason, &decltype(reasons)::value_type::first);
    if (known == reasons.end()) known = reasons.insert(known, {reason, {}});
    known->second.push_back(rewrite.name);
  }
  std::string rows;
  for (const auto &[reason, names] : reasons) rows += fact(join(names, ", "), reason);
  return element("details", element("summary", "Why the other rewrites are not in it"),
                 element("table class='facts'", rows));
}

std::string sectionOf(const KernelReport &kernel) {
  const std::string origin = kernel.isGenerated ? "generated" : concat(kernel.location.file, ":", kernel.location.line);
  return element("section", element("h2", escaped(kernel.displayName), " ", element("small", escaped(origin))),
                 factsOf(kernel), element("div class='figures'", blockHeatMap(kernel), contributionChart(kernel)),
                 othersOf(kernel));
}

std::string hostSectionOf(const Report &report) {
  std::string rows;
  for (const ChainReport &chain : report.chains) {
    rows += fact("Chain",
                 placed({concat(join(chain.launches, ", "), " run as ", join(chain.kernels, ", ")), chain.location}));
    rows += fact("Not kept", join(chain.unobserved, ", "));
    for (const Reason &reason : chain.stillStored) rows += fact("Still stored", placed(reason));
  }
  for (const LoopReport &loop : report.loops)
    if (!loop.schedule.empty())
      rows += fact("Loop", concat(join(loop.launches, ", "), " at ", loop.location.text(), ": ", loop.schedule,
                                  loop.times ? ", " + describe(*loop.times) : ""));
  const TransferReport &transfers = report.transfers;
  if (transfers.transferMs && transfers.kernelMs)
    rows += fact("Balance", concat(significant(*transfers.transferMs), " ms in copies, ",
                                   significant(*transfers.kernelMs), " ms in kernels"));
  if (transfers.wouldPay) rows += fact("Hint", "--transfers would pin or overlap copies that this program repeats");
  rows += fact("Pinned", join(transfers.pinned, ", "));
  for (const Location &loop : transfers.overlapped) rows += fact("Overlapped", "the loop at " + loop.text());
  for (const Reason &reason : transfers.declined) rows += fact("Declined", placed(reason));
  if (transfers.times) rows += fact("Whole run", describe(*transfers.times));
  return rows.empty() ? "" : element("h2", "Host code") + element("table class='facts'", rows);
}

} // namespace

std::string toHtml(const Report &report) {
  const std::string lead =
      concat(report.measured ? "Measured on " : "Unmeasured and unverified; modelled for ", report.device, ". nvcc ",
             report.nvccVersion, ", ", report.architecture, ", ", report.numerics, " numerics.");
  std::string body = element("h1", escaped(report.source)) + element("div class='lead'", escaped(lead));
  std::string facts = fact("Whole run", describe(report.wholeRun));
  if (const std::optional<double> speedup = kernelSpeedupOf(report))
    facts += fact("Kernels", concat(decimal(*speedup, 2), "x over all launches, ", basisOfKernelSpeedup(report)));
  for (const Reason &warning : report.warnings) facts += fact("Warning", placed(warning));
  body +=
      element("table class='facts'", facts) + element("div class='figures'", rooflineChart(report), timeChart(report));
  for (const KernelReport &kernel : report.kernels) body += sectionOf(kernel) + "\n";
  body += hostSectionOf(report);
  if (!report.output.empty())
    body +=
        element("h2", "The source, and ", escaped(report.output)) + sideBySide(report.sourceText, report.outputText);
  return pageAround(body, report.source);
}

std::string pageAround(const std::string &body, const std::string &title) {
  return concat("<!DOCTYPE html>\n",
                element("html lang='en'", element("head", kPageHead, element("title", "warpsmith: ", escaped(title))),
                        "\n", element("body", body)),
                "\n");
}

} // namespace warpsmith::tool
