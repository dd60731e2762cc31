// The parts of the front end that work without parsing: flags, chevrons and symbols.
#include "analysis/frontend/toolchain.h"

#include "analysis/frontend/chevrons.h"
#include "analysis/frontend/nvcc_flags.h"
#include "analysis/frontend/source_file.h"

#include <gmock/gmock.h>

namespace warpsmith::frontend {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

TEST(SortFlags, SeparatesCompilingFromLinking) {
  const SortedFlags sorted = sortFlags({"-o", "app", "-lm", "-lineinfo", "-L", "lib", "-Xcompiler", "-c", "-include",
                                        "first.c", "-gencode=arch=compute_80,code=sm_80", "util.cpp", "-O3"});
  EXPECT_THAT(sorted.compile, ElementsAre("-lineinfo", "-Xcompiler", "-c", "-include", "first.c", "-O3"));
  EXPECT_THAT(sorted.architecture, ElementsAre("-gencode=arch=compute_80,code=sm_80"));
  EXPECT_THAT(sorted.link, ElementsAre("util.cpp", "-lm", "-L", "lib"));
}

TEST(SortFlags, DropsWhatABuildSystemAdds) {
  const SortedFlags sorted = sortFlags({"-MD", "-MT", "a.o", "-MF", "a.d", "-x", "cu", "-dc", "a.cu", "-o", "a.o"});
  EXPECT_THAT(sorted.compile, ElementsAre("-rdc=true"));
  EXPECT_THAT(sorted.link, ElementsAre());
  EXPECT_THROW(sortFlags({"-I"}), Error);
}

TEST(Toolchain, ReadsWhatNvccMakesOfTheFlags) {
  const Toolchain toolchain =
      makeToolchain({"--std=c++20", "-DA=\"x y\",B", "-Xcompiler", "-DC=1,-funsigned-char", "-I", "a folder",
                     "--use_fast_math", "-fmad=false", "-maxrregcount=40", "-rdc=true"},
                    "sm_90");
  EXPECT_EQ(toolchain.architecture, "sm_90");
  EXPECT_THAT(toolchain.host.arguments,
              IsSupersetOf({"-std=c++20", "-DB=1", "-DC=1", "-fsigned-char", "-D__CHAR_UNSIGNED__=1"}));
  EXPECT_TRUE(toolchain.isRelocatable);
  EXPECT_THAT(toolchain.nvrtcOptions, ElementsAre("--use_fast_math", "--ftz=true", "--prec-div=false",
                                                  "--prec-sqrt=false", "--fmad=false", "--maxrregcount=40"));
  EXPECT_FALSE(toolchain.arithmetic.fusesMultiplyAdd);
  EXPECT_THAT(toolchain.nvcc.version,
              testing::StartsWith(toolchain.host.compilerMacros.at("__CUDACC_VER_MAJOR__") + "."));
}

TEST(Toolchain, ChoosesAmongArchitectures) {
  const std::vector<std::string> flags{"-gencode", "arch=compute_80,code=sm_80", "-gencode",
                                       "arch=compute_90,code=sm_90"};
  EXPECT_EQ(makeToolchain(flags).architecture, "sm_90");
  EXPECT_THAT(makeToolchain(flags, "sm_86").compileFlags, ElementsAre("-arch=sm_80"));
}

TEST(Toolchain, KeepsEveryTargetWithItsSuffix) {
  const Toolchain toolchain =
      makeToolchain({"-gencode", "arch=compute_80,code=sm_86", "-gencode", "arch=compute_90a,code=sm_90a"});
  ASSERT_EQ(toolchain.targets.size(), 2);
  EXPECT_EQ(toolchain.architecture, "sm_90a");
  EXPECT_EQ(toolchain.targets[1].flag(), "-gencode=arch=compute_80,code=sm_86");
}

TEST(Toolchain, PassesOnNvccsComplaint) {
  EXPECT_THAT([] { makeToolchain({"--no-such-flag"}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("no-such-flag")));
}

TEST(Chevrons, AreJoinedInLaunchesOnly) {
  EXPECT_EQ(joinChevrons("k << <n >> 1, b >> > (x);"), "k <<< n >> 1, b >>>  (x);");
  EXPECT_EQ(joinChevrons("k<T>< < <g, f(a<b<c<d> > >())> >\n>();"), "k<T><<<  g, f(a<b<c<d> > >())>>> \n();");
  for (const char *text : {"friend A operator<< <T>(A, B<C<D<T>> >);", "\"<< <\" // << < >> >", "k<<<g, n<T> >>>();"})
    EXPECT_EQ(joinChevrons(text), text);
}

TEST(SameKernel, IgnoresHowCompilersMarkInternalNames) {
  EXPECT_TRUE(sameKernel("_ZL4blurPf", "_Z4blurPf"));
  EXPECT_TRUE(sameKernel("_ZL4blurPf", "__nv_static_23__30463128_4_s_cu__Z1uPf__Z4blurPf"));
  EXPECT_TRUE(sameKernel("_ZN12_GLOBAL__N_14blurEPf", "_ZN36_GLOBAL__N__0a1b2c3d_4_x_cu_0a1b2c3d4blurEPf"));
  EXPECT_FALSE(sameKernel("_Z4blurPf", "_Z4blurPi"));
  EXPECT_FALSE(sameKernel("_Z4blurILi1EEvPf", "_Z4blurILi2EEvPf"));
}

} // namespace
} // namespace warpsmith::frontend
