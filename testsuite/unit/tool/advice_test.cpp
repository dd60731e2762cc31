// What the summary suggests for a kernel that is left alone.
#include "tool/tune/advice.h"

#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

TEST(Advice, NamesTheFirstCauseThatFits) {
  using testing::HasSubstr;
  const model::Device device{.multiprocessors = 132};
  KernelReport kernel;
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("mostly idles"));
  kernel.times = Times{0.005, 0.005};
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("each launch more work"));
  kernel.before.classification.resource = model::Resource::Issue;
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("less arithmetic"));
  kernel.before.classification.resource = model::Resource::L1;
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("load less often"));
  kernel.before.classification.resource = model::Resource::L2;
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("sort or group"));
  kernel.before.classification.resource = model::Resource::Dram;
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("fewer bytes"));
  kernel.before.spillBytes = 40;
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("spill"));
  kernel.uncoalesced.push_back({.location = {"a.cu", 7, 3}, .buffer = "bodies"});
  EXPECT_THAT(adviceFor(kernel, 500, device), testing::AllOf(HasSubstr("lay out bodies"), HasSubstr("a.cu:7")));
  kernel.before.classification.resource = model::Resource::Fp64;
  EXPECT_THAT(adviceFor(kernel, 500, device), HasSubstr("use float"));
  EXPECT_THAT(adviceFor(kernel, 16, device), HasSubstr("it has 16 for 132"));
}

TEST(Advice, BlamesNoLayoutNearTheRoofline) {
  KernelReport kernel;
  kernel.before.classification.resource = model::Resource::Dram;
  kernel.before.classification.roofline = {.floorMilliseconds = 0.8};
  kernel.uncoalesced.push_back({.buffer = "points"});
  kernel.times = Times{1, 1};
  EXPECT_THAT(adviceFor(kernel, 500, {}), testing::HasSubstr("fewer bytes"));
  kernel.before.classification.resource = model::Resource::L2;
  EXPECT_THAT(adviceFor(kernel, 500, {}), testing::HasSubstr("fewer bytes"));
  kernel.times = Times{4, 4};
  EXPECT_THAT(adviceFor(kernel, 500, {}), testing::HasSubstr("lay out points"));
}

} // namespace
} // namespace warpsmith::tool
