#include "rewriters/program/march.h"

#include "rewriters/passes/late/geometry.h"
#include "rewriters/program/generate.h"
#include "rewriters/program/march_kernel.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Of a tile's points, those that it must own.
constexpr double kLeastOwned = 0.4;
constexpr int kLargestBlock = 1024;
/// Up to this many threads, a tile's rows are whole warps.
constexpr int kWidestWholeRow = 64;

int64_t tunedExtent(const Program &work, const Stencil::Side &side) {
  return work.plan.onSample(side.end - side.begin).value();
}

void requireEnoughWork(Program &work, const Stencil &stencil, const March &march) {
  constexpr const char *kEnough = "the launch is large enough to gain";
  Polynomial points = 1;
  for (size_t side = 0; side < stencil.sides.size(); ++side) {
    const Stencil::Side &own = stencil.sides.at(side);
    const int64_t ample = side < 2 ? pointsInTile(march, side) : int64_t{8} * march.steps * own.halo();
    work.plan.requireNonNegative(own.end - own.begin - std::min(ample, tunedExtent(work, own) * 3 / 4), kEnough);
    points = points * (own.end - own.begin);
  }
  work.plan.requireNonNegative(points - work.plan.onSample(points).value() / 2, kEnough);
}

Expr roundedUp(const Expr &count, const Expr &each) { return (count + each - 1) / each; }

} // namespace

std::vector<March> likelyMarches(const Program &work, const Stencil &stencil, int mostSteps, const Chip &chip) {
  const bool isFlat = stencil.isFlat();
  std::vector<March> shapes;
  const auto add = [&](March march) {
    const std::array owned{pointsOwned(stencil, march, 0), pointsOwned(stencil, march, 1)};
    if (owned[0] < 1 || owned[1] < 1) return;
    const double share = static_cast<double>(owned[0] * owned[1]) / (pointsInTile(march, 0) * pointsInTile(march, 1));
    // The same number of tiles, each no larger than it need be.
    const auto spareAlong = [&](size_t side) {
      const int64_t extent = tunedExtent(work, stencil.sides.at(side)), each = owned.at(side);
      const int64_t tiles = (extent + each - 1) / each;
      return static_cast<int>(each - (extent + tiles - 1) / tiles);
    };
    if (!isFlat) march.threads[1] -= spareAlong(1) / march.rows;
    if (march.threads[0] > kWidestWholeRow) march.threads[0] -= spareAlong(0);
    if (march.steps > mostSteps || share < kLeastOwned || sharedBytesOf(stencil, march) > chip.sharedBytes) return;
    if (std::ranges::count(shapes, march) == 0) shapes.push_back(march);
  };
  // A flat tile's rows lie side by side, and an odd number of them spreads a warp over the banks.
  for (const int steps : isFlat ? std::vector{3, 5, 7, 9} : std::vector{3})
    for (const int rows : isFlat ? std::vector{3, 5} : std::vector{4, 8})
      for (const int threads : isFlat ? std::vector{64, 128} : std::vector{256, 128, 512})
        for (const int lanes : isFlat ? std::vector{1} : std::vector{32, 64})
          add({.steps = steps, .threads = {lanes, threads / lanes}, .rows = rows});
  // Tiles of which a multiprocessor holds only one overlap the least.
  if (!isFlat)
    for (const auto &[lanes, threads, rows] : {std::tuple(128, 6, 6), {128, 4, 8}, {128, 8, 4}, {64, 10, 6}})
      add({.threads = {lanes, threads}, .rows = rows});
  // Those that differ only in their blocks have the same code, so all the code is asked for first.
  std::vector<March> marches;
  for (const int resident : {1024, 512, 768, 1536}) {
    for (March march : shapes) {
      march.blocks = resident / (march.threads[0] * march.threads[1]) * chip.multiprocessors;
      if (march.blocks > 0 && std::ranges::count(marches, march) == 0) marches.push_back(march);
    }
  }
  return marches;
}

GeneratedLaunch generateMarch(Program &work, const Stencil &stencil, const March &march,
                              const std::set<std::string> &macros) {
  const int threads = march.threads[0] * march.threads[1];
  if (march.steps % 2 == 0 || threads > kLargestBlock || (stencil.isFlat() && march.threads[0] != 1) ||
      pointsOwned(stencil, march, 0) < 1 || pointsOwned(stencil, march, 1) < 1)
    throw Refusal("the tile does not suit its reach");
  if (!march.takesAnySize) requireEnoughWork(work, stencil, march);

  const auto wide = [](int64_t value) { return integer(Type::I64, value); };
  const auto extentOf = [&](size_t side) {
    return hostExpr(stencil.sides.at(side).end - stencil.sides.at(side).begin);
  };
  std::array<Expr, 3> grid;
  for (size_t side = 0; side < 2; ++side)
    grid.at(side) = side == 0 && stencil.isFlat()
                        ? wide(1)
                        : ir::ref(work.plan.name(stencil.sides.at(side).index->name + "_tiles",
                                                 roundedUp(extentOf(side), wide(pointsOwned(stencil, march, side)))));
  if (!work.plan.require(le(grid[1], wide(work.target.longestGridSide)), "CUDA has a grid that tall"))
    throw Refusal("the launches need a larger grid than CUDA allows");
  const Expr slabs = greatest(wide(march.blocks) / (grid[0] * grid[1]), wide(1));
  const Var depth = work.plan.name("depth", roundedUp(extentOf(2), ir::ref(work.plan.name("slabs", slabs))));
  grid[2] = roundedUp(extentOf(2), ir::ref(depth));

  GeneratedLaunch launch{
      .kernel = {.body = marchingKernel(work, stencil, march, depth), .maxThreadsPerBlock = threads},
      .grid = grid,
      .block = {integer(Type::U32, march.threads[0]), integer(Type::U32, march.threads[1]), integer(Type::U32, 1)}};
  completeLaunch(work, launch, macros);
  launch.sample.sharedBytes = launch.ownSharedBytes = dynamicSharedBytesOf(stencil, march);
  return launch;
}

} // namespace warpsmith::rewrite
