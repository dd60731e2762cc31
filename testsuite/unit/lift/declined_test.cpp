#include "support/text.h"
#include "testsuite/unit/lift/lifted.h"

#include <gmock/gmock.h>

namespace warpsmith::test {
namespace {

constexpr std::string_view kDeclarations =
    "#include <cuda_fp16.h>\nstruct Flags { char c; int low : 20; }; struct Padded { int i; char c; }; "
    "struct Owner { int *p; __device__ ~Owner() { *p = 0; } }; struct Shape { __device__ virtual int area() { return "
    "1; } }; "
    "struct Two { int x, y; }; struct Self { int x, *p; __device__ Self() : x(1), p(&x) {} }; "
    "struct Ahead { int *p, x; __device__ Ahead() : p(&x), x(1) {} }; struct Three : Two { int z = 1; }; "
    "struct __attribute__((packed)) Packed { char c; int i; }; __device__ int external(int);\n";

struct Case {
  std::string body;
  std::string reason;
};

TEST(Declined, EachConstructGivesItsReasonAndLine) {
  const std::vector<Case> cases{
      {"((Flags *)b)->low = 1;", "shares its word"},
      {"a[0] = ((int (*)(int))b)(n);", "pointer to a function"},
      {"a[0] = [](int (*f)(int), int k) { if (k) f = nullptr; return f(k); }(external, n);", "pointer to a function"},
      {"a[0] = external(n);", "no body"},
      {"struct R { static __device__ int f(int k) { return k ? f(k - 1) : 0; } }; a[0] = R::f(n);", "recursively"},
      {"a[0] = ((Shape *)b)->area();", "virtual"},
      {"a[0] = ((Packed *)b)->i;", "packed"},
      {"Owner owner;", "destructor"},
      {"__shared__ int x[8], y[8], *p; p = a[0] ? x : y; __syncthreads(); a[1] = p[b[0]];", "keeps a pointer"},
      {"__shared__ int x[8], y[8], *p; int *q[2] = {x, y}; p = q[b[1] > 0]; __syncthreads(); a[1] = p[1];",
       "keeps a pointer"},
      {"*(Padded *)a = *(Padded *)b;", "padding"},
      {"Self self; a[0] = *self.p;", "points to itself"},
      {"Ahead ahead; a[0] = *ahead.p;", "points to itself"},
      {"a[0] = Three().x;", "only some members"},
      {"if (n) goto end; a[0] = 1; end:;", "goto"},
      {"switch (n) { case 0: if (0) { case 1: a[0] = 1; } }", "case label"},
      {"a[0] = *new int(1);", "allocates"},
      {"int bits; for (int i = 0; i < n; ++i) { bits |= b[i]; a[i] = bits; }", "updates 'bits' without"},
      {"float sum; for (int i = 0; i < n; ++i) sum = b[i] * 0.5f + sum; a[0] = sum;", "first value"},
      {"char most; for (int i = 0; i < n; ++i) most = max(most, b[i]); a[0] = most;", "first value"},
      {"int counts[4]; for (int i = 0; i < n; ++i) counts[b[i] & 3]++; a[0] = counts[n & 3];", "'counts'"},
      {"Two sum; for (int i = 0; i < n; ++i) sum.x += b[i]; a[0] = sum.x;", "first value"},
      {"float s; for (int i = 0; i < n; ++i) if (b[i]) s += b[i]; s = sqrtf(s / n); a[0] = s;", "updates 's'"},
      {"int s; for (int r = 0; r < n; ++r) { for (int i = 0; i < 8; ++i) s += b[i + r]; a[r] = s; s = 0; }", "'s'"},
      {"int most; for (int i = 0; i < n; ++i) if (b[i] > most) most = b[i]; a[0] = most;", "'most'"},
      {"int bias; a[0] = b[0] + bias;", "uses 'bias'"},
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

TEST(Declined, NotATotalThatGetsItsFirstValueLate) {
  std::string source(kDeclarations);
  const std::vector<std::string> bodies{
      "int sum; for (int i = 0; i < n; ++i) { if (i == 0) sum = 0; sum += b[i]; a[i] = sum; }",
      "int most; for (int i = 0; i < n; ++i) { most = i ? max(most, b[i]) : b[0]; a[i] = most; }",
      "unsigned word; for (int i = 0; i < 4; ++i) word = word << 8 | (b[i] & 255); a[0] = word;",
      "int counts[4]; memset(counts, 0, sizeof counts); counts[b[0] & 3]++; a[0] = counts[n & 3];",
      "int last; for (int i = 0; i < n; ++i) { if (i > 0) a[i] = b[i] - last; last = b[i]; }",
      "int x[8]; for (int i = 0; i < 8; ++i) { int s = b[i]; for (int j = 0; j < i; ++j) s -= x[j]; a[i] = x[i] = s; }",
      "float x; x = __int_as_float((__float_as_int(x) & 0) | n); a[0] = x;",
      "int counts[4] = {}; counts[b[0] & 3]++; a[0] = counts[n & 3];",
      R"(int sum; asm volatile("mov.u32 %0, %%laneid;" : "=r"(sum)); sum += n; a[0] = sum;)",
  };
  for (size_t i = 0; i < bodies.size(); ++i)
    source += concat("__global__ void k", i, "(int *a, int *b, int n) { ", bodies[i], " }\n");
  const frontend::SourceFile file = parsedText(source);
  ASSERT_EQ(file.kernels.size(), bodies.size());
  for (size_t i = 0; i < bodies.size(); ++i) EXPECT_NE(file.kernels[i].ir(), nullptr) << bodies[i];
}

} // namespace
} // namespace warpsmith::test
