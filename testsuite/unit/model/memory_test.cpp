#include "analysis/model/buffer_roles.h"
#include "analysis/model/guess_sample.h"
#include "analysis/model/races.h"
#include "analysis/model/trace.h"
#include "testsuite/unit/model/kernels.h"

#include <algorithm>
#include <gtest/gtest.h>

namespace warpsmith::model {
namespace {

TEST(Trace, GivesUpOnALargeLoopThatDataMayHaveEnded) {
  const auto kernels = parseKernels(R"(
__device__ float step(float *a, float x) {
  for (int i = 0; i < 4; i++) { x = x * x + i; x = x * x - i; x = x * x + 2; x = x / 3 - x * i; x = x * x + x * i; }
  a[threadIdx.x] = x;
  return x;
}
__global__ void untilData(float *a) {
  for (float x = a[threadIdx.x];;)
    if ((x = step(a, step(a, x))) > 9) break;
}
__global__ void untilZero(float *a, long long n) {
  for (float x = a[threadIdx.x]; n > 0; n /= 2) x = step(a, step(a, x));
})");
  const auto tripsOf = [&](const char *name, const std::vector<double> &arguments) {
    const ir::Kernel &kernel = kernels.at(name);
    const Trace trace = Tracer(kernel).run(launchOf(kernel, {1, 1, 1}, {32, 1, 1}, arguments), {0, 0, 0});
    return std::ranges::count(trace.accesses, AccessKind::Write, &Access::kind) / 2;
  };
  EXPECT_LT(tripsOf("untilData", {128}), 40);
  EXPECT_EQ(tripsOf("untilZero", {128, 0x1p59}), 60);
}

TEST(Races, AreFoundWhereSeenAndNowhereElse) {
  const auto kernels = parseKernels(R"(#define X (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void racyStencil(float *a, int w, int h) {
  int x = X, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1) a[y * w + x] = a[(y - 1) * w + x] + a[(y + 1) * w + x];
}
__global__ void racySum(const float *a, float *sum, int n) { if (X < n) sum[0] += a[X]; }
__global__ void racyLastWins(const float *a, float *out, int n) { if (X < n) out[X / 2] = a[X]; }
__global__ void racyReset(const int *a, int *sum) {
  if (X == 0) *sum = 0;
  atomicAdd(sum, a[X]);
}
__global__ void racyAcrossBlocks(float *a) {
  float next = a[X + 1];
  __syncthreads();
  a[X] = next;
}
__global__ void blur(const float *in, float *out, int n) { if (X < n - 1) out[X] = in[X] + in[X + 1]; }
__global__ void accumulate(float *a, int n) { if (X < n) a[X] += 1; }
__global__ void sameFlag(int *flag, int n) { if (X < n) *flag = 1; }
__global__ void sameValue(const float *in, float *out, int n) { int i = min((int)X, n - 9); out[i] = expf(in[i]); }
__global__ void scatter(const int *to, float *out, int n) { if (X < n) out[to[X]] += 1; }
__global__ void search(const int *a, int *where, int n) {
  if (X >= n || a[X] != 42) return;
  *where = X;
}
__global__ void firstHit(const int *a, int *where) {
  for (int k = 0; k < 4; k++) {
    if (a[X + k] != 0) break;
    where[k] = X;
  }
}
__global__ void guessedOffset(float *a, int n, int offset) { if (X < n) a[X] += a[X + offset]; }
__global__ void guessedRow(float *a, int n) {
  if (X < n)
    for (int j = 1; j < n; j++) a[X * 1024 + j] += a[X * 1024 + j - 1];
}
__global__ void tree(float *a) {
  float *mine = a + blockIdx.x * blockDim.x;
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    if (threadIdx.x < s) mine[threadIdx.x] += mine[threadIdx.x + s];
    __syncthreads();
  }
}
__global__ void warpSum(const float *in, float *out) {
  float v = in[X];
  for (int m = 16; m > 0; m /= 2) v += __shfl_xor_sync(~0u, v, m);
  out[X / 32] = v;
}
__global__ void cursor(float *a, int rows, int cols) {
  int at = X * cols;
  if (X < rows)
    for (int j = 0; j < cols; j++) { a[at] *= 2; at++; }
})");
  for (const auto &[name, kernel] : kernels)
    EXPECT_EQ(findRace(kernel, guessSample(kernel)).has_value(), name.starts_with("racy")) << name;

  const ir::Kernel &stencil = kernels.at("racyStencil"), &blur = kernels.at("blur");
  EXPECT_EQ(findRace(stencil, guessSample(stencil)).value_or(Reason()).location.line, 4U);

  ir::Sample aliased = launchOf(blur, {64, 1, 1}, {256, 1, 1}, {65536, 65536, 16384});
  aliased.values[parameterNamed(blur, "out")] = aliased.values[parameterNamed(blur, "in")];
  EXPECT_NE(findRace(blur, aliased).value_or(Reason()).text.find("through 'in'"), std::string::npos);

  const ir::Kernel &accumulate = kernels.at("accumulate");
  EXPECT_TRUE(findRace(accumulate, launchOf(accumulate, {64, 1, 1}, {16, 16, 1}, {4096, 1024})));
}

std::string describeRoles(const ir::Kernel &kernel) {
  std::string text;
  for (const BufferRole &role : bufferRoles(kernel))
    text += role.variable->name + ":" + (role.read ? "r" : "") + (role.written ? "w" : "") +
            (role.floatAtomics ? "f" : "") + (role.feedsAddresses ? "a" : "") + " ";
  return text;
}

TEST(BufferRoles, ASumInSharedMemoryMayShowInAnyFloatThatIsWritten) {
  const auto kernels = parseKernels(R"(__global__ void total(const float *in, float *out, int *done) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, in[threadIdx.x]);
  __syncthreads();
  if (threadIdx.x == 0) *out = sum, *done = 1;
})");
  std::vector<bool> varies;
  for (const BufferRole &role : bufferRoles(kernels.at("total"))) varies.push_back(role.floatAtomics);
  EXPECT_EQ(varies, std::vector({false, true, false}));
}

TEST(BufferRoles, FollowDataToAddressesAndTripCounts) {
  const auto kernels = parseKernels(R"(#define X (blockIdx.x * blockDim.x + threadIdx.x)
__constant__ float weights[256];
__global__ void table(const unsigned char *in, float *sum, float *unused) { atomicAdd(sum, weights[in[X]]); }
__global__ void masked(const int *mask, const float *in, float *out) {
  if (mask[X] == 0) return;
  int at = 2 * X;
  for (int k = 0; k < 2; k++) out[at++] = in[X];
}
struct Tagged { int tag; float value; };
__global__ void tagged(Tagged *out) { out[X].tag = 1, out[X].value = 2; }
__global__ void sparse(const int *starts, const float *values, float *out) {
  for (int k = starts[X]; k < starts[X + 1]; k++) out[X] += values[k];
}
__global__ void staged(const int *order, const float *in, float *out) {
  __shared__ int tile[256];
  tile[threadIdx.x] = order[X];
  __syncthreads();
  int copy[2] = {tile[0], 0};
  out[X] = in[copy[X % 2]];
}
__global__ void chosen(const float *score, const float *in, float *out) {
  int best = 0;
  if (score[X] > 0) best = 1000;
  out[X] = in[best];
}
__global__ void converge(const float *in, float *out) {
  float v = in[X];
  while (true) { v *= 0.5f; if (v < 1) break; }
  out[X] = v;
})");
  EXPECT_EQ(describeRoles(kernels.at("table")), "in:ra sum:rwf unused: weights:r ");
  EXPECT_EQ(describeRoles(kernels.at("masked")), "mask:r in:r out:w ");
  EXPECT_EQ(describeRoles(kernels.at("sparse")), "starts:ra values:r out:rw ");
  EXPECT_EQ(describeRoles(kernels.at("staged")), "order:ra in:r out:w ");
  EXPECT_EQ(describeRoles(kernels.at("chosen")), "score:ra in:r out:w ");
  EXPECT_EQ(describeRoles(kernels.at("converge")), "in:ra out:w ");
  EXPECT_EQ(bufferRoles(kernels.at("sparse")).front().element, ir::Type::I32);
  EXPECT_FALSE(bufferRoles(kernels.at("sparse")).front().isMixed);
  EXPECT_TRUE(bufferRoles(kernels.at("tagged")).front().isMixed);
}

} // namespace
} // namespace warpsmith::model
