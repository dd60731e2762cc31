#include "analysis/model/classify.h"
#include "analysis/model/coalescing.h"
#include "analysis/model/guess_sample.h"
#include "testsuite/unit/model/kernels.h"

#include <gtest/gtest.h>

namespace warpsmith::model {
namespace {

using Kernels = std::map<std::string, ir::Kernel>;

Classification fromCounters(const Counters &counters) { return classify({.counters = counters}, typicalDevice(90)); }

TEST(Classify, ReadsCountersAsSpeedOfLightDoes) {
  const Classification compute = fromCounters({.sm = 95, .memory = 40, .dram = 8, .l1 = 40, .issue = 95});
  EXPECT_EQ(compute.bound, Bound::Compute);
  EXPECT_EQ(compute.summary, "issue slots at 95% of peak, L1 at 40%, DRAM at 8%");
  const Classification memory = fromCounters({.sm = 70, .memory = 88, .dram = 30, .l2 = 88, .issue = 70});
  EXPECT_EQ(memory.bound, Bound::Memory);
  EXPECT_EQ(memory.resource, Resource::L2);
  EXPECT_EQ(fromCounters({.sm = 59, .memory = 45}).bound, Bound::Latency);
  EXPECT_FALSE(classify({}, typicalDevice(90)).confident);
}

TEST(Device, FallsBackToTheNearestOlderOne) {
  EXPECT_EQ(typicalDevice(88).architecture, 87);
  EXPECT_EQ(typicalDevice(52).architecture, 70);
  EXPECT_EQ(typicalDevice(130).architecture, 120);
}

TEST(Cost, CountsATransferAsWideAccesses) {
  using namespace ir;
  const Var in = makeVariable({.name = "in", .type = Type::F32, .storage = Storage::Buffer});
  const Var registers = makeVariable({.name = "r", .type = Type::F32, .storage = Storage::Private, .count = 4});
  const Expr thread =
      binary(Op::Add, binary(Op::Mul, builtin(Op::BlockIdx, 0), builtin(Op::BlockDim, 0)), builtin(Op::ThreadIdx, 0));
  const Transfer transfer{
      load(Type::F32, in, thread, 16), load(Type::F32, registers, integer(Type::I32, 0), 4), 4, 16, false, true};
  const Kernel kernel{.parameters = {in}, .body = {{Declare{registers}}, {transfer}}};
  const Sample sample = launchOf(kernel, {100, 1, 1}, {128, 1, 1}, {204800});
  const Cost cost = countCost(kernel, sample);
  EXPECT_EQ(cost.instructions.memory, 400);
  EXPECT_EQ(cost.dramBytes, 204800);
  EXPECT_TRUE(findUncoalesced(kernel, sample).empty());
}

void expectCounts(const Kernels &kernels) {
  const ir::Kernel &saxpy = kernels.at("saxpy");
  const Cost streamed = countCost(saxpy, launchOf(saxpy, {4096, 1, 1}, {256, 1, 1}, {0x1p22, 0x1p22, 0x1p20, 2}));
  EXPECT_EQ(streamed.dramBytes, 12 * 0x1p20);
  EXPECT_EQ(streamed.flops, 2 * 0x1p20);
  // However a long loop is written, sampling it loses nothing.
  for (const char *name : {"rowsFor", "rowsWhile"}) {
    const ir::Kernel &rows = kernels.at(name);
    const Cost cost = countCost(rows, launchOf(rows, {8, 1, 1}, {128, 1, 1}, {4e8, 4096, 1024, 50000}));
    EXPECT_NEAR(cost.flops / (1024 * 50000.0), 1, 0.01) << name;
    EXPECT_NEAR(cost.dramBytes / (4 * 1024 * 50000.0), 1, 0.1) << name;
  }
}

void expectClasses(const Kernels &kernels) {
  const auto classOf = [&](const char *name, int architecture = 90, std::optional<double> milliseconds = {}) {
    const ir::Kernel &kernel = kernels.at(name);
    return classify({.cost = countCost(kernel, guessSample(kernel)), .milliseconds = milliseconds},
                    typicalDevice(architecture));
  };
  EXPECT_EQ(classOf("saxpy").resource, Resource::Dram);
  EXPECT_EQ(classOf("power").bound, Bound::Compute);
  EXPECT_EQ(classOf("power", 89).resource, Resource::Fp64);
  EXPECT_EQ(classOf("total").resource, Resource::Atomics);
  EXPECT_EQ(classOf("columns").bound, Bound::Memory);
  const Classification slow = classOf("saxpy", 90, 10);
  EXPECT_EQ(slow.bound, Bound::Latency);
  EXPECT_EQ(slow.evidence, Evidence::Timing);
}

void expectCoalescing(const Kernels &kernels) {
  const ir::Kernel &columns = kernels.at("columns");
  const auto found = findUncoalesced(columns, launchOf(columns, {32, 128, 1}, {32, 8, 1}, {0x1p22, 0x1p22, 1024}));
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].location.line, 5U);
  EXPECT_EQ(found[0].text(), "uncoalesced write to 'out': 32 sectors per request where 4 would do; neighbouring "
                             "threads are 4096 bytes apart");
  for (const char *name : {"saxpy", "pixels", "total", "castToFours"})
    EXPECT_TRUE(findUncoalesced(kernels.at(name), guessSample(kernels.at(name))).empty()) << name;
  EXPECT_EQ(findUncoalesced(kernels.at("pairs"), guessSample(kernels.at("pairs"))).size(), 1U);
}

TEST(Cost, CountsAndClassifiesKernels) {
  const Kernels kernels = parseKernels(R"(#define X (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void columns(const float *in, float *out, int n) {
  int x = X, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n)
    out[x * n + y] = in[y * n + x];
}
__global__ void saxpy(const float *x, float *y, int n, float a) { if (X < n) y[X] += a * x[X]; }
__global__ void power(float *a, int n) { if (X < n) a[X] = pow((double)a[X], 0.45); }
__global__ void total(const float *a, float *sum, int n) { if (X < n) atomicAdd(sum, a[X]); }
__global__ void pixels(const uchar4 *in, uchar4 *out) { uchar4 p = in[X]; out[X] = make_uchar4(p.z, p.y, p.x, p.w); }
__global__ void castToFours(const float *in, float *out) { ((float4 *)out)[X] = ((const float4 *)in)[X]; }
__global__ void pairs(const float *in, float *out) { out[X] = in[2 * X] + in[2 * X + 1]; }
__global__ void votes(const unsigned char *in, int *out) {
  int count[16] = {0};
  for (int k = 0; k < 8; k++) count[in[X + k] / 16]++;
  out[X] = count[3];
}
__global__ void rowsFor(const float *in, float *out, int rows, int cols) {
  float sum = 0;
  for (int j = 0; j < cols; j++) sum += in[j * rows + X];
  out[X] = sum;
}
__global__ void rowsWhile(const float *in, float *out, int rows, int cols) {
  float sum = 0;
  int at = X;
  for (int left = cols; left != 0; left -= 1) { sum += in[at]; at += rows; }
  out[X] = sum;
})");
  expectCounts(kernels);
  expectClasses(kernels);
  expectCoalescing(kernels);
}

} // namespace
} // namespace warpsmith::model
