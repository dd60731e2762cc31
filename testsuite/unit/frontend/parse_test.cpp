// Each parse takes about a second, so a few tests each check many things.
#include "analysis/frontend/parse.h"

#include "support/files.h"

#include <gmock/gmock.h>

namespace warpsmith::frontend {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

std::string obstacleOf(const LaunchSite &site) { return site.obstacle.value_or(Reason{}).text; }

std::vector<std::string> namesOf(const SourceFile &source) {
  std::vector<std::string> names;
  names.reserve(source.kernels.size());
  for (const KernelSource &kernel : source.kernels) names.push_back(kernel.displayName);
  return names;
}

TEST(Parse, FindsKernelsAndTheirSites) {
  const SourceFile source = parseSource(WARPSMITH_SOURCE_ROOT "/testsuite/unit/frontend/fixtures/launches.cu",
                                        makeToolchain({"--define-macro=RADIUS=2", "--extended-lambda"}));
  ASSERT_THAT(namesOf(source), ElementsAre("basic", "linked", "filters::blur<float, 3>", StartsWith("filters::each<"),
                                           "copies", "overloaded", "overloaded", "indirect"));
  EXPECT_TRUE(sameKernel(source.kernels[0].symbol, "_Z5basicPfifb"));
  EXPECT_EQ(source.kernels[1].symbol, "linked");
  EXPECT_EQ(source.kernels[2].name, "blur");
  EXPECT_TRUE(source.macros.contains("RADIUS"));
  EXPECT_TRUE(source.identifiers.contains("neverUsed"));

  const std::vector<LaunchSite> &sites = source.kernels[0].sites;
  ASSERT_EQ(sites.size(), 3U);
  EXPECT_EQ(sites[0].location.line, 33U);
  EXPECT_THAT(sites[0].block, ElementsAre(16, 8, 1));
  EXPECT_THAT(sites[0].constantArguments, ElementsAre(Pair(1, ir::Scalar::ofInteger(ir::Type::I32, 3)),
                                                      Pair(2, ir::Scalar::ofFloat(ir::Type::F32, 0.5)),
                                                      Pair(3, ir::Scalar::ofInteger(ir::Type::Bool, 1))));
  EXPECT_THAT(sites[1].block, ElementsAre(32, std::nullopt, 1));
  EXPECT_THAT(sites[1].constantArguments, ElementsAre(testing::Key(3)));
  EXPECT_THAT(sites[2].block, testing::Each(std::nullopt));
  for (const LaunchSite &site : sites) EXPECT_EQ(obstacleOf(site), "");
  EXPECT_THAT(source.kernels[2].sites.at(0).block, ElementsAre(64, 1, 1));

  EXPECT_THAT(obstacleOf(source.kernels[3].sites.at(0)), HasSubstr("lambda"));
  EXPECT_THAT(obstacleOf(source.kernels[4].sites.at(0)), HasSubstr("copy constructor"));
  EXPECT_THAT(obstacleOf(source.kernels[5].sites.at(0)), HasSubstr("different kernels"));
  ASSERT_EQ(source.kernels[7].sites.size(), 1U);
  EXPECT_TRUE(source.kernels[7].sites[0].isAddress);
  EXPECT_EQ(source.launchCalls.size(), 1U);
}

TEST(Parse, ReadsHeadersAndToleratesErrorsInSystemFunctions) {
  const TemporaryFolder folder;
  const std::filesystem::path system = folder.path() / "system headers";
  std::filesystem::create_directory(system);
  writeFileAtomically(system / "library.h", "inline __device__ void broken(int *p) { *p = __only_nvcc_knows(); }\n"
                                            "__global__ void librarys() {}\n");
  writeFileAtomically(folder.path() / "own.h", "__global__ void own(int *p) { *p = 1; }\n"
                                               "#ifndef __CUDA_ARCH__\n"
                                               "inline void start() { own<< <1, 1>> >(nullptr); }\n"
                                               "#endif\n");
  writeFileAtomically(folder.path() / "main.cu", "#include <library.h>\n#include \"own.h\"\n"
                                                 "__global__ void user(int *p) { broken(p); }\n");
  const SourceFile source = parseSource(folder.path() / "main.cu", makeToolchain({"-isystem", system}));
  ASSERT_THAT(namesOf(source), ElementsAre("own", "user"));
  EXPECT_TRUE(std::holds_alternative<ir::Kernel>(source.kernels[0].lifted));
  EXPECT_EQ(obstacleOf(source.kernels[0].sites.at(0)), "");
  EXPECT_EQ(source.kernels[0].sites.at(0).location.line, 3U);
  EXPECT_THAT(std::get<Reason>(source.kernels[1].lifted).text, HasSubstr("__only_nvcc_knows"));
}

TEST(Parse, SeesOnlyTheToolkitsHeadersThatNvccSees) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "bare.cu", R"(
#if defined(CUDA_VERSION) || defined(CUDART_PI_F) || defined(THREAD_NUM) || defined(INT32_MAX)
#error a macro has leaked
#endif
struct CUdevice {};
__global__ void bare(int *p) { *p = N; })");
  EXPECT_THAT(namesOf(parseSource(folder.path() / "bare.cu", makeToolchain({"-DN=4"}))), ElementsAre("bare"));
  writeFileAtomically(folder.path() / "asked.cu", R"(
#include <cuda.h>
#include <math_constants.h>
#if __has_include(<curand_kernel.h>)
#include <curand_kernel.h>
#endif
CUdevice device;
#if CUDA_VERSION >= 12000 && !defined(__CUDA_ARCH__)
float pi = CUDART_PI_F;
#endif
__global__ void asked(float *p) { p[threadIdx.x] = CUDART_PI_F; })");
  EXPECT_THAT(namesOf(parseSource(folder.path() / "asked.cu", makeToolchain({}))), ElementsAre("asked"));
}

TEST(Parse, DeclinesOnlyWhatHoldsSomethingThatNvccAloneAccepts) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "loose.cu", R"cuda(
template <typename T> __device__ void stamp(T *p) {
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(*p));
}
__global__ void timed(long *p) { stamp(p); }
__global__ void released(int *p) {
  asm volatile("st.release.sys.global.u32 [%1], %0;" :: "r"(1) "l"(p) : "memory");
}
__global__ void plain(int *p) { p[threadIdx.x] = 1; }
void run(int *p, int n) {
  int *kept[n] = {p};
  plain<<<1, 32>>>(p);
  plain<<<1, 32>>>(p);
})cuda");
  const SourceFile source = parseSource(folder.path() / "loose.cu", makeToolchain({}));
  ASSERT_THAT(namesOf(source), ElementsAre("timed", "released", "plain"));
  for (const size_t i : {0, 1})
    EXPECT_THAT(std::get<Reason>(source.kernels[i].lifted).text, HasSubstr("Clang cannot parse"));
  EXPECT_TRUE(std::holds_alternative<ir::Kernel>(source.kernels[2].lifted));
  EXPECT_EQ(source.kernels[2].sites.size(), 2U);
  EXPECT_TRUE(source.host.sequences.empty());
}

TEST(Parse, DoesNotTrustANameWhoseDeclarationClangDropped) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "dropped.cu", R"cuda(
#include <cuda_fp16.h>
__device__ int counter[sizeof(*(__half2 *)nullptr = {__half(), __half()})];
__global__ void counts(int *p) { *p = counter[0]; }
__global__ void plain(int *p) { *p = 4; })cuda");
  const SourceFile source = parseSource(folder.path() / "dropped.cu", makeToolchain({}));
  ASSERT_THAT(namesOf(source), ElementsAre("counts", "plain"));
  EXPECT_THAT(std::get<Reason>(source.kernels[0].lifted).text, HasSubstr("Clang cannot parse"));
  EXPECT_NE(source.kernels[1].ir(), nullptr);
}

TEST(Parse, RejectsWhatNvccRejectsToo) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "name.cu", "__global__ void k(int *plasma) { *plasma = missing; }\n");
  EXPECT_THROW(parseSource(folder.path() / "name.cu", makeToolchain({})), Error);
}

TEST(Parse, ReportsAnErrorWithItsLocation) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "broken.cu";
  writeFileAtomically(path, "int main() {\n#ifndef __CUDA_ARCH__\n  return missing;\n#endif\n}\n");
  try {
    parseSource(path, makeToolchain({}));
    ADD_FAILURE() << "the file was accepted";
  } catch (const Error &error) {
    EXPECT_THAT(error.what(), HasSubstr("missing"));
    EXPECT_EQ(error.location.text(), path.string() + ":3:10");
  }
}

} // namespace
} // namespace warpsmith::frontend
