#include "analysis/model/derived_samples.h"
#include "analysis/model/guess_sample.h"
#include "analysis/model/races.h"
#include "testsuite/unit/model/kernels.h"

#include <gtest/gtest.h>

namespace warpsmith::model {
namespace {

constexpr std::string_view kSource = R"(
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (threadIdx.y + blockDim.y * blockIdx.y)
__global__ void margin(const float *in, float *out, int r, int w, int h, float gain) {
  int x = X, y = Y;
  if (x < r || y < r || x >= w - r || y + r >= h) return;
  float sum = 0;
  for (int v = y - r; v <= y + r; ++v)
    for (int u = -r; u <= r; ++u) sum += in[v * w + x + u];
  out[x + w * y] = sum * gain;
}
__global__ void flat(const unsigned char *in, unsigned char *out, unsigned w, unsigned h) {
  unsigned id = threadIdx.x + 128 * blockIdx.x;
  if (w * h > id) out[id] = in[id / w * w + (w - 1 - id % w)];
}
__global__ void octets(const float *in, float *out, int n) {
  int first = X * 8;
  if (first < n)
    for (int k = 0; k < 8; ++k) out[first + k] = in[first + k];
}
__global__ void counted(const float *in, float *out, int count, int w, int h) {
  int id = X, y = id / w, x = id - y * w;
  if (id < count) out[id] = in[min(y + 1, h - 1) * w + x];
}
__global__ void channels(const unsigned char *in, unsigned char *out, int w, int h, int c) {
  int x = X, y = Y;
  if (x < w && y < h)
    for (int k = 0; k < c; k++) out[(y * w + x) * c + k] = ~in[(y * w + x) * c + k];
}
__global__ void pitched(float *image, size_t pitch, int w, int h) {
  int x = X, y = Y;
  if (x < w && y < h) ((float *)((char *)image + y * pitch))[x] *= 2;
}
__global__ void strided(float *data, size_t n) {
  for (size_t i = X; i < n; i += blockDim.x * gridDim.x) data[i] += 1;
}
__global__ void range(float *data, int start, int stop) {
  int i = X;
  if (i >= start && i < stop) data[i] = 0;
}
__global__ void taps(const float *in, const float *mask, float *out, int n, int length) {
  int i = X, k = 0;
  if (i >= n) return;
  float sum = 0;
  while (k < length) { sum += mask[k] * in[min(i + k, n - 1)]; k++; }
  out[i] = sum;
}
__global__ void fixedRows(const float *a, float *c, int n, int depth) {
  if (X < n && Y < n)
    for (int k = 0; k < depth; k++) c[Y * 1024 + X] += a[Y * 1024 + k] * a[k * 1024 + X];
}
__global__ void unguarded(const float *in, float *out, int w) { out[Y * w + X] = in[Y * w + X] + X; }
__global__ void ragged(const int *lengths, float *out, int longest) {
  if (blockIdx.x < lengths[blockIdx.y] && threadIdx.x == 0) out[blockIdx.y * longest + blockIdx.x] = blockIdx.x;
}
__global__ void tail(const float *in, float *out, int n) {
  int i = X;
  if (i < n) out[i] = in[i] - in[n - 8];
}
__global__ void lookup(const unsigned char *in, const float *table, float *out, int n, float scale) {
  int i = X;
  if (i < n) out[i] = table[(int)(in[i] * scale)];
})";

int64_t threadsOn(const ir::Sample &sample, int axis) { return int64_t{sample.grid.at(axis)} * sample.block.at(axis); }

TEST(GuessSample, TellsSizesFromWindowsAndCoversThem) {
  const auto kernels = parseKernels(kSource);
  std::map<std::string, ir::Sample> samples;
  for (const auto &[name, kernel] : kernels) {
    const ir::Sample &sample = samples[name] = guessSample(kernel);
    EXPECT_GE(threadsOn(sample, 0) * threadsOn(sample, 1), 1'000'000) << name;
    EXPECT_EQ(sample.guessed.size(), kernel.parameters.size()) << name;
    EXPECT_FALSE(findRace(kernel, sample)) << name;
  }
  const auto value = [&](const char *kernel, const char *name) {
    return valueOf(kernels.at(kernel), samples.at(kernel), name);
  };
  EXPECT_LE(value("margin", "r"), 4);
  EXPECT_EQ(value("margin", "w"), threadsOn(samples["margin"], 0));
  EXPECT_EQ(value("margin", "h"), threadsOn(samples["margin"], 1));
  EXPECT_EQ(value("margin", "in") % 256, 0);
  EXPECT_EQ(samples["flat"].block[0], 128U);
  EXPECT_EQ(value("flat", "w") * value("flat", "h"), threadsOn(samples["flat"], 0));
  EXPECT_EQ(value("counted", "w") * value("counted", "h"), value("counted", "count"));
  EXPECT_EQ(value("octets", "n"), 8 * threadsOn(samples["octets"], 0));
  EXPECT_LE(value("channels", "c"), 4);
  EXPECT_GE(value("pitched", "pitch"), 4 * value("pitched", "w"));
  EXPECT_EQ(value("strided", "n"), threadsOn(samples["strided"], 0));
  EXPECT_LE(value("range", "start"), 4);
  EXPECT_LE(value("taps", "length"), 8);
  EXPECT_EQ(value("fixedRows", "n"), 1024);
  EXPECT_GE(value("fixedRows", "depth"), 64);
  EXPECT_EQ(value("unguarded", "w"), threadsOn(samples["unguarded"], 0));

  const ir::Kernel &margin = kernels.at("margin");
  const ir::Sample known = guessSample(margin, {32, 4, 1}, {{2, ir::Scalar::ofInteger(ir::Type::I32, 7)}});
  EXPECT_EQ(known.block, (std::array<uint32_t, 3>{32, 4, 1}));
  EXPECT_EQ(valueOf(margin, known, "r"), 7);
  EXPECT_FALSE(known.guessed.contains(parameterNamed(margin, "r")));
}

void expectOddAndConsistent(const std::map<std::string, ir::Kernel> &kernels) {
  const ir::Kernel &counted = kernels.at("counted"), &pitched = kernels.at("pitched");
  const auto flat =
      oddSize(counted, launchOf(counted, {1200, 1, 1}, {256, 1, 1}, {1228800, 1228800, 307200, 640, 480}));
  ASSERT_TRUE(flat);
  EXPECT_EQ(flat->label, "count=306081 w=639 h=479");
  EXPECT_EQ(flat->sample.grid[0], 1196U);
  const auto rows = oddSize(pitched, launchOf(pitched, {40, 30, 1}, {16, 16, 1}, {2816 * 480, 2816, 640, 480}));
  ASSERT_TRUE(rows);
  EXPECT_EQ(rows->label, "pitch=2812 w=639 h=479");
}

void expectEveryKind(const ir::Kernel &margin) {
  const ir::Sample sample = launchOf(margin, {40, 30, 1}, {16, 16, 1}, {1228800, 1228800, 2, 640, 480, 1});
  std::map<std::string, ir::Sample> derived;
  for (const auto &[label, launch] : derivedSamples(margin, sample)) derived[label] = launch;
  EXPECT_EQ(derived.at("w=67 h=53").grid, (std::array<uint32_t, 3>{5, 4, 1}));
  EXPECT_EQ(valueOf(margin, derived.at("w=7 h=5"), "r"), 2);
  EXPECT_LT(threadsOn(derived.at("truncated grid"), 0), 640);
  EXPECT_NE(valueOf(margin, derived.at("other float parameters"), "gain"), valueOf(margin, sample, "gain"));
  EXPECT_EQ(valueOf(margin, derived.at("shifted buffers, w=272 h=240"), "in") % 16, 4);
  EXPECT_EQ(changedByOne(margin, sample, parameterNamed(margin, "r")).value_or(DerivedSample()).label, "r=1");
}

void expectNothingUnsafe(const std::map<std::string, ir::Kernel> &kernels) {
  // Rows of an odd width would overlap, since nothing stops the last block at the end of its row.
  const ir::Kernel &unguarded = kernels.at("unguarded");
  const ir::Sample whole = launchOf(unguarded, {40, 30, 1}, {16, 16, 1}, {1228800, 1228800, 640});
  EXPECT_FALSE(oddSize(unguarded, whole));

  // Shorter rows would overlap too, for the lengths in memory that reach a row's end.
  const ir::Kernel &ragged = kernels.at("ragged");
  for (const auto &[label, launch] : derivedSamples(ragged, launchOf(ragged, {128, 8, 1}, {32, 1, 1}, {32, 4096, 128})))
    EXPECT_TRUE(launch.grid[1] == 1 || valueOf(ragged, launch, "longest") >= launch.grid[0]) << label;

  // Below eight elements it reads before its input.
  const ir::Kernel &tail = kernels.at("tail");
  const auto sizes = derivedSamples(tail, launchOf(tail, {400, 1, 1}, {256, 1, 1}, {409600, 409600, 102400}));
  EXPECT_GE(sizes.size(), 8U);
  for (const auto &[label, launch] : sizes) EXPECT_GE(valueOf(tail, launch, "n"), 8) << label;

  const ir::Kernel &lookup = kernels.at("lookup");
  const ir::Sample sample = launchOf(lookup, {400, 1, 1}, {256, 1, 1}, {102400, 1024, 409600, 102400, 1});
  const auto derived = derivedSamples(lookup, sample);
  EXPECT_GE(derived.size(), 8U);
  for (const auto &[label, launch] : derived)
    for (const char *name : {"table", "scale"})
      EXPECT_EQ(valueOf(lookup, launch, name), valueOf(lookup, sample, name)) << label;
}

TEST(PoolCuts, SeparateOnlyBuffersThatStayApart) {
  const ir::Kernel kernel = parseKernels(kSource).at("octets");
  ir::Sample sample = guessSample(kernel);
  const ir::Var &in = kernel.parameters[0], &out = kernel.parameters[1];
  const auto cutsAt = [&](int64_t distance) {
    sample.values[out].bits = sample.values.at(in).bits + distance;
    return poolCuts(kernel, sample);
  };
  EXPECT_EQ(cutsAt(valueOf(kernel, sample, "n") * 4).size(), 2U);
  EXPECT_TRUE(cutsAt(64).empty());
}

TEST(DerivedSamples, StayConsistentAndSafe) {
  const auto kernels = parseKernels(kSource);
  expectOddAndConsistent(kernels);
  expectEveryKind(kernels.at("margin"));
  expectNothingUnsafe(kernels);
}

} // namespace
} // namespace warpsmith::model
