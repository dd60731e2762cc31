#include "tool/session/launch_spec.h"

#include "analysis/frontend/parse.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

TEST(LaunchSpec, SizesBuffersByTheirFootprintsAndFillsThemSafely) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "kernel.cu", R"(
__constant__ float weights[3];
__global__ void pick(const float *in, const int *where, const short *table, float *out, float *same, char *spare, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = table[where[i]];
  for (int k = 0; k < 300; ++k) sum += in[i + k - 1] * weights[k % 3];
  out[2 * i] = same[2 * i] + sum;
})");
  const frontend::SourceFile source =
      frontend::parseSource(folder.path() / "kernel.cu", frontend::makeToolchain({}, "sm_90"));
  const runtime::Capture capture =
      captureFromSpecs(source, {{"grid=4", "block=256", "n=1000", "same=out", "spare=4096"}}, folder.path() / "inputs");
  const runtime::CapturedLaunch &launch = capture.kernels.at(0).launches.at(0);
  EXPECT_EQ(launch.replayObstacle(), "");
  const auto addressOf = [&](size_t argument) { return launch.arguments.at(argument).addressAt(0); };
  const auto bytesFrom = [&](size_t argument) {
    const runtime::Allocation &allocation = *launch.allocationAt(addressOf(argument));
    EXPECT_EQ(std::filesystem::file_size(capture.folder / allocation.contents), allocation.size);
    return allocation.address + allocation.size - addressOf(argument);
  };
  EXPECT_EQ(bytesFrom(0), 4 * (999 + 298 + 1));
  EXPECT_EQ(launch.allocationAt(addressOf(0) - 4), launch.allocationAt(addressOf(0)));
  EXPECT_GE(bytesFrom(2), 65536 * 2);
  EXPECT_EQ(bytesFrom(3), 4 * 1999);
  EXPECT_EQ(addressOf(4), addressOf(3));
  EXPECT_EQ(bytesFrom(5), 4096);
  EXPECT_EQ(launch.allocations.back().symbol, "weights");
  const auto contentsOf = [&](size_t argument) {
    return readFile(capture.folder / launch.allocationAt(addressOf(argument))->contents);
  };
  EXPECT_EQ(contentsOf(1), std::string(4000, '\0'));
  EXPECT_NE(contentsOf(0).find_first_not_of('\0'), std::string::npos);
}

TEST(LaunchSpec, NamesAnInstantiationWithSeveralArguments) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "kernel.cu", R"(
template <typename T, int N> __global__ void fill(T *out) { out[threadIdx.x] = N; }
template __global__ void fill<int, 1>(int *);
template __global__ void fill<int, 2>(int *);)");
  const frontend::SourceFile source =
      frontend::parseSource(folder.path() / "kernel.cu", frontend::makeToolchain({}, "sm_90"));
  const runtime::Capture capture = captureFromSpecs(source, {{"fill<int,", "2>", "grid=1", "block=32"}}, "");
  EXPECT_EQ(capture.kernels.at(0).name, "_Z4fillIiLi2EEvPT_");
}

} // namespace
} // namespace warpsmith::tool
