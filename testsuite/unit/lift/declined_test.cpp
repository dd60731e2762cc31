#include "support/text.h"
#include "testsuite/unit/lift/lifted.h"

#include <gmock/gmock.h>

namespace warpsmith::test {
namespace {

constexpr std::string_view kDeclarations =
    "#include <cuda_fp16.h>\nunion Bits { int i; float f; }; struct Flags { int low : 3; }; struct Padded { int i; "
    "char c; }; "
    "struct Owner { __device__ ~Owner() {} }; struct Shape { __device__ virtual int area() { return 1; } }; "
    "struct Two { int x, y; }; struct Self { int x, *p; __device__ Self() : x(1), p(&x) {} }; "
    "struct Ahead { int *p, x; __device__ Ahead() : p(&x), x(1) {} }; struct Three : Two { int z = 1; }; "
    "struct __attribute__((packed)) Packed { char c; int i; }; __device__ int external(int);\n";

struct Case {
  std::string body;
  std::string reason;
};

TEST(Declined, EachConstructGivesItsReasonAndLine) {
  const std::vector<Case> cases{
      {"volatile int *p = a; b[0] = *p;", "volatile"},
      {"asm(\"exit;\");", "inline assembly"},
      {"printf(\"%d\", n);", "`printf`"},
      {"assert(a[0] > 0);", "cannot check beforehand"},
      {"assert(threadIdx.x < n);", "cannot check beforehand"},
      {"assert(n * 0.5f > 1);", "cannot check beforehand"},
      {"for (int i = 0; i < 4; ++i) assert(i < n);", "cannot check beforehand"},
      {"half2 *h = (half2 *)a; h[0] = __hadd2(h[1], h[2]);", "`__half2`"},
      {"__shared__ Self self; a[0] = self.x;", "Clang cannot parse"},
      {"a[0] = clock();", "`clock`"},
      {"a[0] = tex1Dfetch<int>(n, 0);", "`tex1Dfetch`"},
      {"a[0] = external(n);", "no body"},
      {"struct R { static __device__ int f(int k) { return k ? f(k - 1) : 0; } }; a[0] = R::f(n);", "recursively"},
      {"a[0] = ((Shape *)b)->area();", "virtual"},
      {"Bits bits; bits.f = 1; a[0] = bits.i;", "union"},
      {"a[0] = ((Flags *)b)->low;", "bit-field"},
      {"a[0] = ((Packed *)b)->i;", "packed"},
      {"Owner owner;", "destructor"},
      {"*(Padded *)a = *(Padded *)b;", "padding"},
      {"Self self; a[0] = *self.p;", "points to itself"},
      {"Ahead ahead; a[0] = *ahead.p;", "points to itself"},
      {"a[0] = Three().x;", "only some members"},
      {"if (n) goto end; a[0] = 1; end:;", "goto"},
      {"switch (n) { case 0: if (0) { case 1: a[0] = 1; } }", "case label"},
      {"int *p = n ? a : b; *p = 1;", "chooses between pointers"},
      {"int *p = a; for (int i = 0; i < n; i++) { *p = 1; p = b; }", "several arrays"},
      {"int *p = nullptr; if (n) p = a; if (p) *p = 1;", "null"},
      {"**(int **)a = 1;", "pointers in memory"},
      {"*(int *)(size_t)n = 1;", "from an integer"},
      {"Two all[2] = {}; a[0] = (&all[0].x)[n];", "not an array"},
      {"int all[2] = {}; a[0] = ((char *)all)[n];", "another size"},
      {"int word; memcpy(&word, a, 4); b[0] = word;", "need not be aligned"},
      {"int word; memcpy(&word, &n, n); b[0] = word;", "varying length"},
      {"int word = 0; memcpy(&word, &n, 3); b[0] = word;", "whole numbers of plain values"},
      {"long word; memcpy(&word, &a, 8); b[0] = word;", "whole numbers of plain values"},
      {"a[0] = *new int(1);", "allocates"},
      {"__int128 wide = n; a[0] = wide >> 70;", "`__int128`"},
  };
  std::string source(kDeclarations);
  for (size_t i = 0; i < cases.size(); ++i)
    source += concat("__global__ void k", i, "(int *a, int *b, int n) { ", cases[i].body, " }\n");

  const frontend::SourceFile file = parsedText(source);
  ASSERT_EQ(file.kernels.size(), cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto *reason = std::get_if<Reason>(&file.kernels[i].lifted);
    ASSERT_NE(reason, nullptr) << cases[i].body;
    EXPECT_THAT(reason->text, testing::HasSubstr(cases[i].reason));
    EXPECT_EQ(reason->location.line, i + 3) << cases[i].body;
  }
}

} // namespace
} // namespace warpsmith::test
