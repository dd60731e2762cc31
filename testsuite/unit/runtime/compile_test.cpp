#include "runtime/compile/cache.h"
#include "runtime/compile/compiler.h"
#include "runtime/toolkit/cubin.h"
#include "testsuite/unit/runtime/common.h"

#include <future>

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

const std::string source = R"(
  __constant__ int steps[4];
  static __device__ int total;
  extern "C" __global__ void walk(int *data) {
    __shared__ int tile[64];
    int own[100];
    for (int i = 0; i < 100; ++i) own[i] = data[i];
    tile[threadIdx.x] = own[steps[1]];
    __syncthreads();
    total += tile[data[0]];
    printf("%d", total);
  })";

TEST(Compiler, ReportsResourcesAndCaches) {
  const TemporaryFolder cache;
  const Compiler compiler(toolkit, cache.path());
  const Compiled first = compiler.compile(source, "sm_90");
  ASSERT_EQ(first.kernels.size(), 1U) << first.log;
  EXPECT_EQ(first.kernels[0].name, "walk");
  EXPECT_GT(first.kernels[0].registers, 0U);
  EXPECT_GE(first.kernels[0].stackBytes, 400U);
  EXPECT_EQ(first.kernels[0].sharedBytes, 256U);
  EXPECT_FALSE(first.fromCache);

  const Compiler later(toolkit, cache.path());
  const Compiled second = later.compile(source, "sm_90");
  EXPECT_TRUE(second.fromCache);
  EXPECT_EQ(second.kernels.at(0).registers, first.kernels[0].registers);
  EXPECT_TRUE(readFile(second.cubin) == readFile(first.cubin));
  EXPECT_FALSE(later.compile(source, "sm_90", {"--fmad=false"}).fromCache);
}

TEST(Compiler, RunsNvccWithTheSameOptionsAndCache) {
  const TemporaryFolder cache;
  const Compiler compiler(toolkit, cache.path());
  const Command nvcc{{fs::path(toolkit) / "bin/nvcc"}};
  const std::vector<std::string> options{"--ftz=true", "--prec-div=false", "--fmad=false", "--maxrregcount=40"};
  const std::string text = std::string("#include <cstdio>\n") + source;
  const Compiled first = compiler.compileWith(nvcc, text, "sm_90", options);
  ASSERT_EQ(first.kernels.size(), 1U) << first.log;
  EXPECT_EQ(first.kernels[0].sharedBytes, 256U);
  EXPECT_TRUE(compiler.compileWith(nvcc, text, "sm_90", options).fromCache);
  EXPECT_THAT(compiler.compileWith(nvcc, "int x = missing;", "sm_90", {}).log, HasSubstr("missing"));
}

TEST(Compiler, GivesTheLogOfARejectedSource) {
  const Compiled compiled = Compiler(toolkit, {}).compile("__global__ void k() { missing(); }", "sm_90");
  EXPECT_FALSE(compiled.succeeded());
  EXPECT_THAT(compiled.log, HasSubstr("missing"));
}

TEST(Compiler, WorksOnTwoThreadsWithAnUnwritableCache) {
  const Compiler compiler(toolkit, "/dev/null/cache");
  auto other = std::async(std::launch::async, [&] { return compiler.compile(source, "sm_80"); });
  EXPECT_TRUE(compiler.compile(source, "sm_80").succeeded());
  EXPECT_TRUE(other.get().succeeded());
}

TEST(Cubin, ListsKernelsAndTheUsersVariables) {
  const Compiler compiler(toolkit, {});
  const std::string image = readFile(compiler.compile(source, "sm_90").cubin);
  EXPECT_THAT(readCubinSymbols(image).functions, ElementsAre("walk"));
  EXPECT_THAT(readCubinSymbols(image).variables, testing::UnorderedElementsAre("steps", HasSubstr("total")));
  EXPECT_TRUE(readCubinSymbols(image.substr(0, 100)).functions.empty());
}

TEST(DiskCache, ReadsVersionOneAndMissesOnDamage) {
  const TemporaryFolder folder;
  const fs::path entry = folder.path() / (digest("key") + ".entry");
  const std::string header = "warpsmith-cache 1 ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\n";
  const DiskCache cache(folder.path(), 1000);
  writeFileAtomically(entry, header + "abc");
  EXPECT_EQ(cache.find("key"), "abc");
  writeFileAtomically(entry, header + "ab");
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST(DiskCache, DropsWhatWasUsedLongestAgo) {
  const TemporaryFolder folder;
  for (const char *key : {"old", "new"}) DiskCache(folder.path(), 10000).store(key, std::string(1000, 'x'));
  fs::last_write_time(folder.path() / (digest("old") + ".entry"),
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  const DiskCache cache(folder.path(), 1500);
  EXPECT_FALSE(cache.find("old"));
  EXPECT_TRUE(cache.find("new"));
}

} // namespace
} // namespace warpsmith::runtime
