// The schedules that a search starts from.
#include "rewriters/pipeline/space.h"
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

TEST(Seeds, TilesThatLeaveTheGpuShortOfThreadsComeLastOrNotAtAll) {
  const auto tilesFor = [](int64_t points) {
    const ir::Kernel &kernel = kernelNamed("line_usual");
    std::vector<int> tiles;
    for (const Schedule &seed :
         seedSchedules(kernel, sampleOf(kernel, line(points)), {.allowed = {Coarsen}, .threadsToFill = 32768}))
      if (std::ranges::count(tiles, seed.tile[0]) == 0) tiles.push_back(seed.tile[0]);
    return tiles;
  };
  EXPECT_THAT(tilesFor(1 << 20), testing::ElementsAre(4, 8, 2, 16, 1));
  EXPECT_THAT(tilesFor(1 << 16), testing::ElementsAre(2, 1, 4, 8));
}

TEST(Seeds, FewThreadsWithArraysAreAlsoTriedInSmallerBlocksAlone) {
  const auto hasThatSeed = [](int64_t points) {
    const ir::Kernel &kernel = kernelNamed("swap_bubble");
    const SpaceOptions options{.allowed = {Promote, BlockSize}, .threadsToFill = 32768};
    return std::ranges::any_of(seedSchedules(kernel, sampleOf(kernel, line(points)), options),
                               [](const Schedule &seed) {
                                 return seed.rewrites == RewriteSet{BlockSize} && seed.block == std::array{32, 1, 1};
                               });
  };
  EXPECT_TRUE(hasThatSeed(2048));
  EXPECT_FALSE(hasThatSeed(1 << 20));
}

} // namespace
} // namespace warpsmith::rewrite::test
