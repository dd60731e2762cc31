// Races between the threads of a block, in shared memory.
#include "analysis/model/guess_sample.h"
#include "analysis/model/races.h"
#include "testsuite/unit/model/kernels.h"

#include <gmock/gmock.h>

namespace warpsmith::model {
namespace {

using testing::HasSubstr;

TEST(SharedRaces, AreFoundWhereABarrierIsMissingAndNowhereElse) {
  const auto kernels = parseKernels(R"(
#define KERNEL(name, ...) \
  __global__ void name(const int *in, int *out, int n) { \
    __shared__ int s[2][128]; \
    const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t; \
    s[0][t] = in[i]; \
    __VA_ARGS__ \
  }
#define LAST_WARP(cells, wait) \
  __syncthreads(); \
  if (t < 32) for (int gap = 32; gap > 0; gap /= 2) { int sum = cells[t] + cells[t + gap]; wait; cells[t] = sum; wait; } \
  if (t == 0) out[blockIdx.x] = cells[0];
KERNEL(racyRead, out[i] = s[0][127 - t];)
KERNEL(racyNextTrip, for (int k = 0; k < n; ++k) { s[1][t] = in[k]; __syncthreads(); out[i] += s[1][127 - t]; })
KERNEL(racyReset, if (t == 0) s[1][0] = 0; atomicAdd(&s[1][0], 1); __syncthreads(); out[i] = s[1][0];)
KERNEL(racyLastWins, s[1][0] = t; __syncthreads(); out[i] = s[1][0];)
KERNEL(lockstepPlain, LAST_WARP(s[0], ))
KERNEL(lockstepVolatile, volatile int *v = s[0]; LAST_WARP(v, ))
KERNEL(waitsInWarp, LAST_WARP(s[0], __syncwarp()))
KERNEL(waitsInWarpVolatile, volatile int *v = s[0]; LAST_WARP(v, __syncwarp()))
KERNEL(ownCell, s[0][t] += 1; out[i] = s[0][t];)
KERNEL(allStoreTheSame, s[1][0] = n; out[i] = s[1][0];)
KERNEL(doubleBuffer, __syncthreads(); for (int k = 0; k < n; ++k) {
  s[k & 1][t] = in[k];
  __syncthreads();
  out[i] += s[k & 1][127 - t];
})
)");
  for (const auto &[name, kernel] : kernels) {
    const std::string report =
        findRace(kernel, launchOf(kernel, {4, 1, 1}, {128, 1, 1}, {4096, 4096, 1001})).value_or(Reason()).text;
    if (name.starts_with("racy"))
      EXPECT_THAT(report, HasSubstr("no __syncthreads() between them")) << name;
    else if (name.starts_with("lockstep"))
      EXPECT_THAT(report, testing::ContainsRegex("lockstep: .* a cell of 's' .* no __syncwarp")) << name;
    else
      EXPECT_EQ(report, "") << name;
  }
  const ir::Kernel &racy = kernels.at("racyRead");
  EXPECT_TRUE(findRace(racy, guessSample(racy, {128, 1, 1})));
  EXPECT_FALSE(findRace(racy, guessSample(racy)));
}

} // namespace
} // namespace warpsmith::model
