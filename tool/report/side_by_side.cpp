#include "tool/report/side_by_side.h"

#include "tool/report/markup.h"

#include <algorithm>
#include <map>

namespace warpsmith::tool {
namespace {

using Lines = std::vector<std::string_view>;

constexpr size_t kLongestUnfolded = 12;

Lines splitLines(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

/// The output keeps the source's order, so a line that each has once shows where they are level.
std::vector<std::pair<size_t, size_t>> anchorsOf(const Lines &left, const Lines &right) {
  std::map<std::string_view, std::array<std::vector<size_t>, 2>> places;
  for (size_t i = 0; i < left.size(); ++i) places[left[i]][0].push_back(i);
  for (size_t i = 0; i < right.size(); ++i) places[right[i]][1].push_back(i);
  std::vector<std::pair<size_t, size_t>> anchors;
  for (const std::string_view line : left) {
    const auto &[here, there] = places.at(line);
    if (here.size() == 1 && there.size() == 1 && (anchors.empty() || there[0] > anchors.back().second))
      anchors.emplace_back(here[0], there[0]);
  }
  anchors.emplace_back(left.size(), right.size());
  return anchors;
}

std::string column(const Lines &lines, size_t begin, size_t end, const char *kind) {
  std::string code;
  for (size_t i = begin; i < end; ++i) code += concat(element("i", i + 1), escaped(lines[i]), "\n");
  code = element("pre", code);
  if (*kind != 0 && end - begin > kLongestUnfolded)
    code = element("details", element("summary", end - begin, " lines"), code);
  return element(concat("div class='", begin == end ? "" : kind, "'"), code);
}

} // namespace

std::string sideBySide(std::string_view source, std::string_view output) {
  const Lines left = splitLines(source), right = splitLines(output);
  std::string rows;
  size_t i = 0, j = 0;
  for (auto [leftEnd, rightEnd] : anchorsOf(left, right)) {
    if (leftEnd < i || rightEnd < j) continue;
    const size_t leftStart = i, rightStart = j;
    while (i < left.size() && j < right.size() && left[i] == right[j] && (i < leftEnd) == (j < rightEnd)) ++i, ++j;
    if (i > leftStart) rows += column(left, leftStart, i, "") + column(right, rightStart, j, "");
    if (i > leftEnd) continue;
    while (leftEnd > i && rightEnd > j && left[leftEnd - 1] == right[rightEnd - 1]) --leftEnd, --rightEnd;
    if (leftEnd > i || rightEnd > j) rows += column(left, i, leftEnd, "old") + column(right, j, rightEnd, "new");
    std::tie(i, j) = std::pair(leftEnd, rightEnd);
  }
  if (i < left.size()) rows += column(left, i, left.size(), "") + column(right, j, right.size(), "");
  return element("div class='sides'", rows);
}

} // namespace warpsmith::tool
