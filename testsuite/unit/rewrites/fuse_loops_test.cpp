#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kFusing{.rewrites = {FuseLoops, BlockSize}};
const Launch kManyRows = line(4096).with("w", 200);

size_t occurrencesOf(const std::string &part, const std::string &text) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(FuseLoops, LeavesOneLoopThatPassesValuesInRegisters) {
  for (const std::string &name : kernelsStartingWith("passes_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, kManyRows, kFusing);
    EXPECT_THAT(kernel.outcome(FuseLoops), HasSubstr("out"));
    EXPECT_EQ(occurrencesOf("for (", kernel.code()), 1U);
    EXPECT_THAT(kernel.code(), Not(testing::ContainsRegex("[-+*]= out\\[|= out\\[|\\] [-+*]=")));
    for (const int64_t length : {2, 7, 64}) EXPECT_EQ(kernel.compareOn(line(5).with("w", length)), kSame) << length;
  }
}

TEST(FuseLoops, SharesLoads) {
  const Rewritten kernel("two_readers", kManyRows, kFusing);
  EXPECT_EQ(kernel.outcome(FuseLoops), "in");
  EXPECT_EQ(kernel.compareOn(line(5).with("w", 9)), kSame);
}

TEST(FuseLoops, TurnsAwayBuffersThatOverlap) {
  EXPECT_FALSE(Rewritten("passes_three", kManyRows, kFusing).accepts(kManyRows.pointing("out", "in", 4)));
  EXPECT_THAT(Rewritten("passes_three", kManyRows.pointing("out", "in", 4), kFusing).outcome(FuseLoops),
              HasSubstr("may overlap"));
}

TEST(FuseLoops, SaysWhyItDeclines) {
  const std::map<std::string, std::string> reasons{{"needs_total", "all of the other's trips, for sum"},
                                                   {"needs_total_between", "all of the other's trips, for sum"},
                                                   {"looks_ahead", "all of the other's trips, for out"},
                                                   {"next_element", "all of the other's trips, for out"},
                                                   {"other_range", "different ranges"},
                                                   {"waits_in_pass", "a barrier or a warp operation"},
                                                   {"serial_sum", "no two neighbouring loops"}};
  for (const auto &[name, reason] : reasons)
    EXPECT_THAT(Rewritten(name, kManyRows, kFusing).outcome(FuseLoops),
                AllOf(StartsWith("declined"), HasSubstr(reason)))
        << name;
}

} // namespace
} // namespace warpsmith::rewrite::test
