// Joined time steps, in tiles so small that every seam between threads, blocks and slabs is crossed.
#include "rewriters/program/steps.h"
#include "testsuite/interpreter/machine.h"
#include "testsuite/unit/model/kernels.h"
#include "testsuite/unit/rewrites/rewritten.h"

#include <algorithm>

namespace warpsmith::rewrite::test {
namespace {

Launch field(int64_t w, int64_t h, int64_t d) {
  const auto blocks = static_cast<uint32_t>((std::max(w, h) + 3) / 4);
  Launch launch{{blocks, blocks, static_cast<uint32_t>(d)}, {4, 4, 1}, {{"w", w}, {"h", h}, {"d", d}}};
  launch.allocationBytes = 8 * w * h * d;
  return launch;
}

/// A kernel of steps.cu in a loop that swaps `in` and `out`.
class Stepped {
public:
  Stepped(const std::string &name, const Launch &launch, const March &march) : kernel_(kernelNamed(name)) {
    frontend::LaunchSequence loop{.launches = {{}}};
    for (int argument = 0; argument < std::ssize(kernel_.parameters); ++argument)
      loop.launches[0].arguments.push_back({.value = argument, .changes = argument < 2, .isPointer = argument < 3});
    made_ = makeSteps(loop, {&kernel_, sampleOf(kernel_, launch)}, march, {.allowed = {FuseKernels}});
  }

  std::string refusal() const { return made_.chain ? "" : made_.declined.at(FuseKernels).text; }

  /// The generated kernel's launch, unless the launcher turns this one away.
  std::optional<ir::Sample> launchOn(const Launch &launch) const {
    const Chain &chain = made_.chain.value();
    const StageVariables &stage = chain.stages.front();
    const ir::Sample given = sampleOf(kernel_, launch);
    ir::Sample host = chain.sample, device{.allocations = given.allocations};
    host.allocations = given.allocations;
    for (const auto &[parameter, own] : stage.parameters) host.values.at(own) = given.values.at(parameter);
    for (size_t side = 0; side < 3; ++side) host.values.at(stage.grid.at(side)).bits = given.grid.at(side);
    if (!std::ranges::all_of(chain.host, [&](const HostStep &step) { return runStep(step, host); }))
      return std::nullopt;
    const GeneratedLaunch &generated = chain.launches.front();
    for (size_t side = 0; side < 3; ++side) {
      device.grid.at(side) = evaluate(generated.grid.at(side), host).value().bits;
      device.block.at(side) = evaluate(generated.block.at(side), host).value().bits;
    }
    for (size_t i = 0; i < generated.arguments.size(); ++i)
      device.values[generated.kernel.parameters[i]] = host.values.at(generated.arguments[i]);
    return device;
  }

  /// After the joined steps and the one that follows them.
  std::string compareOn(const Launch &launch) const {
    const std::optional<ir::Sample> joined = launchOn(launch);
    if (!joined) return "the launcher turns the launch away";
    const std::array<ir::Sample, 2> ways{sampleOf(kernel_, launch),
                                         sampleOf(kernel_, launch.pointing("in", "out").pointing("out", "in"))};
    Memory expected = randomMemory(kernel_, ways[0]), actual = expected;
    for (int step = 0; step <= made_.chain->stepping->march.steps; ++step) run(kernel_, ways.at(step % 2), expected);
    run(made_.chain->launches.front().kernel, *joined, actual);
    run(kernel_, ways[1], actual);
    for (const auto &[address, wanted] : expected) {
      const Allocation &got = actual.at(address);
      if (got.bytes != wanted.bytes) return "the results differ";
      if (got.low < wanted.low || got.high > wanted.high) return "it reaches further than the original";
    }
    return kSame;
  }

private:
  const ir::Kernel &kernel_;
  Chaining made_;
};

constexpr March kAcrossPlane{.steps = 3, .threads = {1, 4}, .rows = 3, .blocks = 8, .takesAnySize = true};

TEST(Steps, JoinsStencilsOfAPlaneInEverySpelling) {
  for (const std::string &name : kernelsStartingWith("step_plane_")) {
    for (const March &march : {kAcrossPlane, March{5, {1, 3}, 5, 1, true}}) {
      const Stepped stepped(name, field(14, 9, 1), march);
      ASSERT_EQ(stepped.refusal(), "") << name;
      EXPECT_EQ(stepped.compareOn(field(14, 9, 1)), kSame) << name << ", " << march.steps;
      EXPECT_EQ(stepped.compareOn(field(3, 4, 1)), kSame) << name << ", " << march.steps;
    }
  }
}

TEST(Steps, JoinsStencilsOfAVolumeInEverySpelling) {
  for (const std::string &name : kernelsStartingWith("step_volume_")) {
    const Stepped stepped(name, field(8, 7, 6), {3, {9, 3}, 3, 8, true});
    ASSERT_EQ(stepped.refusal(), "") << name;
    EXPECT_EQ(stepped.compareOn(field(8, 7, 6)), kSame) << name;
  }
}

TEST(Steps, TurnsAwayWhatItWasNotMadeFor) {
  March march = kAcrossPlane;
  march.takesAnySize = false;
  const Launch tuned = field(64, 64, 1);
  const Stepped stepped("step_plane_interior", tuned, march);
  EXPECT_TRUE(stepped.launchOn(field(61, 59, 1)));
  EXPECT_FALSE(stepped.launchOn(field(40, 40, 1)));
  EXPECT_FALSE(stepped.launchOn(field(1000, 5, 1)));
  EXPECT_FALSE(stepped.launchOn(field(50000, 50000, 1)));
  EXPECT_FALSE(stepped.launchOn(tuned.on({15, 16, 1}, tuned.block)));
  EXPECT_FALSE(stepped.launchOn(tuned.pointing("out", "in", 400)));
  EXPECT_FALSE(stepped.launchOn(tuned.pointing("other", "in")));
  EXPECT_FALSE(stepped.launchOn(tuned.pointing("other", "out")));
}

TEST(Steps, SaysWhyItDeclines) {
  const std::map<std::string, std::string> reasons{
      {"no_step_wraps", "not known to read a near neighbour"},
      {"no_step_short_index", "not known to read a near neighbour"},
      {"no_step_pointwise", "read no neighbours"},
      {"no_step_leapfrog", "out is updated in place"},
      {"no_step_sometimes", "not written on every path"},
      {"no_step_masked", "may read an element of in that no step writes"},
      {"no_step_next_row", "the points around the box are not elements of it"},
      {"no_step_pairs", "more than one element"},
      {"no_step_pitched", "a pitch in bytes"},
      {"no_step_bits", "hold different types"},
      {"no_step_counts", "exactly one buffer"},
      {"no_step_waits", "its threads cooperate"},
      {"no_step_scans", "in a loop that is long or has no fixed length"}};
  for (const auto &[name, reason] : reasons)
    EXPECT_THAT(Stepped(name, field(40, 24, 1), kAcrossPlane).refusal(), HasSubstr(reason)) << name;
  const Launch line = field(40, 24, 1).on({10, 1, 1}, {4, 1, 1});
  EXPECT_THAT(Stepped("no_step_line", line, kAcrossPlane).refusal(), HasSubstr("a plane or a volume"));
  EXPECT_THAT(Stepped("step_plane_window", field(40, 24, 1), {3, {1, 2}, 3, 1}).refusal(), HasSubstr("its reach"));
}

} // namespace
} // namespace warpsmith::rewrite::test
