#include "tool/report/charts.h"
#include "tool/report/side_by_side.h"

#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

TEST(Charts, CompareTheWinnersBlockShapesAndEachRewriteWithItsAbsence) {
  const KernelReport kernel{.rewrites = {{"coarsen", Fate::Applied}, {"tile", Fate::Lost}, {"unroll", Fate::Applied}},
                            .timed = {{{"unroll"}, 0, {32, 4, 1}, 4},
                                      {{"unroll", "coarsen"}, 1, {32, 4, 1}, 1},
                                      {{"unroll", "coarsen"}, 1, {64, 2, 1}, 1.5},
                                      {{"unroll", "coarsen", "tile"}, 2, {16, 16, 1}, 2}}};
  EXPECT_THAT(blockHeatMap(kernel), testing::AllOf(testing::ContainsRegex("<th>2</th><td></td><td [^>]*>1.50</td>"),
                                                   testing::Not(testing::HasSubstr("<th>16</th>"))));
  EXPECT_THAT(contributionChart(kernel), testing::AllOf(testing::ContainsRegex("coarsen.*4.00x.*tile.*0.50x"),
                                                        testing::Not(testing::HasSubstr("unroll"))));
}

TEST(SideBySide, ShowsEachLineOnceAndMarksOnlyWhatChanged) {
  const std::string page = sideBySide("a\n}\nk<<<1>>>\n}\nz\n", "a\n}\nnew\n}\nlaunch\n}\nz\n");
  EXPECT_THAT(page, testing::HasSubstr("<div class='old'><pre><i>3</i>k&#60;&#60;&#60;1&#62;&#62;&#62;\n</pre></div>"
                                       "<div class='new'><pre><i>3</i>new\n<i>4</i>}\n<i>5</i>launch\n</pre></div>"));
  EXPECT_EQ(std::ranges::count(page, '\n'), 12);
}

} // namespace
} // namespace warpsmith::tool
