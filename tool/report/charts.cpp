#include "tool/report/charts.h"

#include "tool/report/contributions.h"
#include "tool/report/markup.h"
#include "tool/report/numbers.h"

#include <map>
#include <set>

namespace warpsmith::tool {
namespace {

/// The plot's frame in the picture, and the powers of ten that it spans.
constexpr double kPlotLeft = 52, kPlotRight = 470, kPlotTop = 10, kPlotBottom = 250;
constexpr int kLeastIntensity = -2, kMostIntensity = 3, kLeastRate = 0, kMostRate = 5;

double across(double flopsPerByte) {
  const double power = std::clamp<double>(std::log10(flopsPerByte), kLeastIntensity, kMostIntensity);
  return std::lerp(kPlotLeft, kPlotRight, (power - kLeastIntensity) / (kMostIntensity - kLeastIntensity));
}

double down(double gigaflops) {
  const double power = std::clamp<double>(std::log10(std::max(gigaflops, 1e-9)), kLeastRate, kMostRate);
  return std::lerp(kPlotBottom, kPlotTop, (power - kLeastRate) / (kMostRate - kLeastRate));
}

struct Spot {
  double x, y;
};

/// A kernel with next to no float work keeps its distance from the memory roof, at the left edge.
Spot spotOf(const model::Roofline &position) {
  const double intensity = std::max(position.flopsPerByte, std::pow(10, kLeastIntensity));
  return {across(intensity), down(intensity * position.gigabytesPerSecond)};
}

std::string segment(const char *kind, Spot from, Spot to) {
  return concat("<line class='", kind, "' x1='", from.x, "' y1='", from.y, "' x2='", to.x, "' y2='", to.y, "'/>");
}

std::string caption(Spot at, const char *anchor, std::string_view text) {
  return element(concat("text x='", at.x, "' y='", at.y, "' text-anchor='", anchor, "'"), escaped(text));
}

std::string dot(const char *kind, const model::Roofline &position, const std::string &name) {
  const Spot at = spotOf(position);
  return element(concat("circle class='", kind, "' r='5' cx='", at.x, "' cy='", at.y, "'"),
                 element("title", escaped(name), ", ", kind, ": ", significant(position.gigaflopsPerSecond),
                         " GFLOP/s, ", significant(position.gigabytesPerSecond), " GB/s"));
}

std::string rooflineFrame(const Report &report) {
  std::string svg;
  for (int power = kLeastIntensity; power <= kMostIntensity; ++power) {
    const double value = std::pow(10, power), x = across(value);
    svg += segment("grid", {x, kPlotTop}, {x, kPlotBottom}) + caption({x, kPlotBottom + 15}, "middle", concat(value));
  }
  for (int power = kLeastRate; power <= kMostRate; ++power) {
    const double value = std::pow(10, power), y = down(value);
    svg += segment("grid", {kPlotLeft, y}, {kPlotRight, y}) + caption({kPlotLeft - 8, y + 4}, "end", concat(value));
  }
  const Spot ridge{across(report.peakGigaflops / report.peakGigabytesPerSecond), down(report.peakGigaflops)};
  return concat(
      svg, segment("roof", {kPlotLeft, down(report.peakGigabytesPerSecond * std::pow(10, kLeastIntensity))}, ridge),
      segment("roof", ridge, {kPlotRight, ridge.y}),
      caption({(kPlotLeft + kPlotRight) / 2, kPlotBottom + 32}, "middle",
              "GFLOP/s against flops per byte of DRAM traffic"));
}

std::string bar(const char *kind, double share, const std::string &text) {
  return element("div class='bar'",
                 element(concat("span class='", kind, "' style='width:", decimal(70 * share, 1), "%'")), text);
}

std::string figure(std::string_view title, const std::string &body, std::string_view note) {
  return element("figure", element("h3", title), body, element("figcaption", note));
}

} // namespace

std::string rooflineChart(const Report &report) {
  std::string marks;
  for (const KernelReport &kernel : report.kernels) {
    const auto &before = kernel.before.classification.roofline;
    if (!before) continue;
    if (const auto after = kernel.after ? kernel.after->classification.roofline : std::nullopt)
      marks += segment("move", spotOf(*before), spotOf(*after)) + dot("after", *after, kernel.displayName);
    const Spot at = spotOf(*before);
    const bool isFarRight = at.x > kPlotRight - 100;
    marks += dot("before", *before, kernel.displayName) +
             caption({at.x + (isFarRight ? -9 : 9), at.y + 4}, isFarRight ? "end" : "start", kernel.displayName);
  }
  if (marks.empty()) return "";
  return figure("Roofline", element("svg viewBox='0 0 490 290' role='img'", rooflineFrame(report), marks),
                concat(report.measured ? "Grey is before, and blue after." : "Estimated by the model.",
                       " Kernels with no float work stand at the left edge, by their bandwidth."));
}

std::string timeChart(const Report &report) {
  std::vector<std::pair<std::string, Times>> rows;
  for (const KernelReport &kernel : report.kernels)
    if (kernel.times && !kernel.isGenerated) rows.emplace_back(kernel.displayName, *kernel.times);
  for (const ChainReport &chain : report.chains)
    if (chain.times) rows.emplace_back(join(chain.launches, " + "), *chain.times);
  double longest = 0;
  for (const auto &[name, times] : rows) longest = std::max({longest, times.beforeMs, times.afterMs});
  std::string table;
  for (const auto &[name, times] : rows)
    table += element(
        "tr", element("th", escaped(name)),
        element("td", bar("before", times.beforeMs / longest, significant(times.beforeMs) + " ms"),
                bar("after", times.afterMs / longest,
                    concat(significant(times.afterMs), " ms, ", decimal(times.beforeMs / times.afterMs, 2), "x"))));
  return rows.empty() ? "" : figure("Time of a launch", element("table class='bars'", table), "From a cold L2 cache.");
}

std::string blockHeatMap(const KernelReport &kernel) {
  if (kernel.timed.empty()) return "";
  const TimedCandidate &best = *std::ranges::min_element(kernel.timed, {}, &TimedCandidate::ms);
  // The shades span at least this, so that noise does not look like a difference.
  double range = 0.1;
  std::set<uint32_t> widths;
  std::map<std::pair<uint32_t, uint32_t>, std::map<uint32_t, double>> rows;
  for (const TimedCandidate &candidate : kernel.timed) {
    if (candidate.code != best.code) continue;
    range = std::max(range, candidate.ms / best.ms - 1);
    widths.insert(candidate.block[0]);
    rows[{candidate.block[2], candidate.block[1]}][candidate.block[0]] = candidate.ms;
  }
  if (widths.size() * rows.size() == 1) return "";
  std::string table = element("th", "y \\ x");
  for (const uint32_t width : widths) table += element("th", width);
  table = element("tr", table);
  for (const auto &[sides, times] : rows) {
    std::string cells = element("th", sides.second, sides.first == 1 ? "" : concat("x", sides.first));
    for (const uint32_t width : widths) {
      const double ratio = times.contains(width) ? times.at(width) / best.ms : 0;
      cells +=
          ratio == 0
              ? element("td")
              : element(concat("td style='background:hsl(212 75% ", decimal(62 + 35 * (ratio - 1) / range, 0), "%)'"),
                        decimal(ratio, 2));
    }
    table += element("tr", cells);
  }
  return figure("Block shapes", element("table class='heat'", table), "Time over that of the best shape.");
}

std::string contributionChart(const KernelReport &kernel) {
  const std::vector<Contribution> gains = contributionsOf(kernel);
  std::string table;
  for (const auto &[name, gain] : gains)
    table += element("tr", element("th", name),
                     element("td", bar(gain > 1 ? "after" : "before", gain / gains[0].gain, decimal(gain, 2) + "x")));
  return gains.empty()
             ? ""
             : figure("What each rewrite is worth", element("table class='bars'", table),
                      "The best candidate without it over the best with it. The two may differ in other ways too.");
}

} // namespace warpsmith::tool
