// Whether nvcc or the GPU computes a function.
#include "analysis/facts/compile_time.h"
#include "analysis/ir/walk.h"
#include "testsuite/unit/model/kernels.h"

#include <gmock/gmock.h>

namespace warpsmith::model {
namespace {

/// Each kernel is named for who computes its function, and then for who does under --use_fast_math.
constexpr std::string_view kCallers = R"(
#define KERNEL(name, ...) \
  __global__ void name(float *out, int n) { float v = out[threadIdx.x]; __VA_ARGS__; out[threadIdx.x] = v; }
KERNEL(gpu_gpu_loaded, v = tanhf(v))
KERNEL(gpu_gpu_argument, v *= __expf(n))
KERNEL(gpu_gpu_exponent, v = powf(2, v))
KERNEL(gpu_gpu_chosen, float a = 1; if (v > 0) a = 3; v = rsqrtf(a))
KERNEL(gpu_gpu_open_loop, for (int k = 0; k < n; k++) v += powf(0.5f, k))
KERNEL(gpu_gpu_carried, float a = 0.3f; for (int k = 0; k < 3; k++) { v += __logf(a); a = v; })
KERNEL(gpu_gpu_left_early, float a = 1; while (a < 9) { if (out[(int)a] > 0) break; a *= 2; } v = __logf(a))
KERNEL(gpu_gpu_array, float a[2] = {}; a[n] = v; v = __sinf(a[1]))
KERNEL(gpu_unsure_counted, for (int k = 0; k < 5; k++) v += expf(-k * k * 0.1f))
KERNEL(gpu_gpu_double, for (int k = 0; k < 5; k++) v += cos(k * 0.1))
KERNEL(nvcc_nvcc_literal, v *= cosf(25 * 3.14f / 180))
KERNEL(nvcc_nvcc_assigned, float a = v; v += a; a = 1.5f; a *= 3; for (int k = 0; k < n; k++) v *= sinf(a))
KERNEL(nvcc_nvcc_nested, v += logf(sqrtf(6.28f) * 1.3f) + expf(-sinf(0.5f)))
KERNEL(nvcc_nvcc_whole_powers, for (int k = 0; k < 5; k++) v += __powf(2, k) + powf(0.5f, k) + exp2f(-k))
KERNEL(nvcc_nvcc_quotient, const float a = 5; v *= a / 3)
KERNEL(nvcc_nvcc_reciprocal, float a = 3; v *= 1 / a)
KERNEL(nvcc_unsure_quotient, float a = 5; v *= a / 3)
KERNEL(nvcc_gpu_divisor, v /= n)
KERNEL(nvcc_unsure_counted_divisor, for (int k = 1; k < 5; k++) v += v / k)
KERNEL(unsure_unsure_counted, for (int k = 0; k < 5; k++) v += powf(0.6f, k))
KERNEL(unsure_unsure_doubling, for (int d = 1; d < 32; d *= 2) { if (v > d) v += __expf(d); })
KERNEL(unsure_unsure_counted_base, for (int k = 1; k < 5; k++) v += powf(k, v))
KERNEL(unsure_unsure_cancelled, for (int k = 0; k < 5; k++) { int at = n + k; v += __expf(at - n); })
KERNEL(unsure_unsure_element, float a[2] = {0.3f, 0.4f}; a[0] += 1; v *= sinf(a[0]))
KERNEL(unsure_unsure_product, v *= logf(sinf(0.5f) * 3))
)";

std::string whoComputes(ir::Block body, bool approximates) {
  facts::forgetRunTimeOperands(body);
  if (facts::markRunTimeOperands(body, approximates)) return "unsure";
  return ir::anyNode(body, [](const ir::Expr &node) { return node->runTimeOperands != 0; }) ? "gpu" : "nvcc";
}

TEST(CompileTime, FollowsFromWhereTheArgumentsComeFrom) {
  const auto kernels = parseKernels(kCallers);
  ASSERT_EQ(kernels.size(), 25);
  for (const auto &[name, kernel] : kernels)
    EXPECT_THAT(name, testing::StartsWith(whoComputes(kernel.body, false) + "_" + whoComputes(kernel.body, true)));
}

TEST(CompileTime, IsKeptWhereARewriteMakesAConstant) {
  const ir::Kernel kernel =
      parseKernels("__global__ void k(float *out, int n) { *out = powf(n, *out) + sinf(0.3f); }")["k"];
  const auto countHidden = [](ir::Block body) {
    facts::hideNewConstants(body);
    int count = 0;
    ir::forEachNode(body, [&](const ir::Expr &node) { count += node->name == ir::kAtRunTime ? 1 : 0; });
    return count;
  };
  ir::Block body = kernel.body;
  EXPECT_EQ(countHidden(body), 0);
  ir::substitute(body, {{parameterNamed(kernel, "n"), ir::integer(ir::Type::I32, 3)}});
  EXPECT_EQ(countHidden(body), 1);
}

} // namespace
} // namespace warpsmith::model
