// The rewrites that give a block work before and after its tiles.
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

const Schedule kLut{.rewrites = {Lut}}, kPrivatize{.rewrites = {Privatize}};

TEST(Lut, TabulatesEverySpellingOfAFunctionOfAByte) {
  for (const std::string &name : kernelsStartingWith("lut_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), kLut);
    EXPECT_EQ(kernel.outcome(Lut), "256");
    const std::string code = kernel.code();
    EXPECT_THAT(code.substr(code.find("__syncthreads")), Not(testing::ContainsRegex("pow|exp")));
    EXPECT_EQ(kernel.compareOn(line(700)), kSame);
  }
}

TEST(Lut, ADifferenceOfBytesHasNegativeKeys) {
  const Rewritten kernel("likeness", line(), kLut);
  EXPECT_EQ(kernel.outcome(Lut), "511");
  EXPECT_EQ(kernel.compareOn(line(700)), kSame);
}

TEST(Lut, FillsNoEntryByDividingByZero) {
  EXPECT_EQ(Rewritten("divides_by_byte", line(), kLut).compareOn(line(700)), kSame);
}

TEST(Lut, OneTableServesSeveralTilesInTurn) {
  Schedule schedule = everything({4, 1, 1});
  schedule.repeat = 4;
  const Rewritten kernel("lut_usual", line(), schedule);
  EXPECT_EQ(kernel.launchOn(line()).value().grid[0], (1 << 20) / 4 / 128 / 4);
  EXPECT_EQ(kernel.compareOn(line(2503)), kSame);
}

TEST(Lut, DeclinesCheapFunctionsAndWideKeys) {
  for (const std::string &name : kernelsStartingWith("untabled_"))
    EXPECT_THAT(Rewritten(name, line(), kLut).outcome(Lut), HasSubstr("no costly expression")) << name;
}

TEST(Privatize, GathersATotalInRegistersAndAcrossTheWarp) {
  for (const std::string &name : kernelsStartingWith("total_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Privatize), "out");
    EXPECT_THAT(kernel.code(),
                AllOf(HasSubstr("out_partial"), HasSubstr("__shfl_xor_sync"), HasSubstr("out_of_warps")));
    EXPECT_EQ(kernel.compareOn(line(703)), kSame);
    EXPECT_FALSE(kernel.accepts(line().pointing("out", "in")));
  }
}

TEST(Privatize, GathersBinsInSharedMemory) {
  for (const std::string &name : kernelsStartingWith("bins_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, line(), everything({4, 1, 1}));
    EXPECT_EQ(kernel.outcome(Privatize), "out");
    EXPECT_THAT(kernel.code(), HasSubstr("(&out_shared["));
    EXPECT_EQ(kernel.compareOn(line(703)), kSame);
    EXPECT_FALSE(kernel.accepts(line().pointing("out", "in")));
  }
}

TEST(Privatize, BinsBeyondTheSamplesAllocationStayGlobal) {
  Launch sample = line();
  sample.allocationBytes = 100 * sizeof(int);
  const Rewritten kernel("labels", sample, kPrivatize);
  EXPECT_THAT(kernel.code(), HasSubstr(" int out_shared[100];"));
  EXPECT_EQ(kernel.compareOn(line(703)), kSame);
}

TEST(Privatize, SaysWhyNot) {
  const auto reason = [](const std::string &name, const Launch &launch = line()) {
    return Rewritten(name, launch, kPrivatize).outcome(Privatize);
  };
  for (const std::string &name : kernelsStartingWith("public_"))
    EXPECT_THAT(reason(name), HasSubstr("it is also read or stored, or an atomic's result is used")) << name;
  for (const std::string &name : kernelsStartingWith("mixed_"))
    EXPECT_THAT(reason(name), HasSubstr("different kinds of atomics")) << name;
  EXPECT_THAT(reason("total_sum", line().pointing("out", "in")), HasSubstr("it may overlap in"));
  EXPECT_THAT(reason("total_sum", line().on({64, 1, 1}, {48, 1, 1})), HasSubstr("not whole warps"));
  EXPECT_THAT(reason("labels"), HasSubstr("too large for shared memory"));
  EXPECT_THAT(reason("line_usual"), HasSubstr("the kernel has no atomics"));
  EXPECT_THAT(Rewritten("labels", line(), kPrivatize).declinedAt(Privatize), HasSubstr("atomicAdd"));
}

} // namespace
} // namespace warpsmith::rewrite::test
