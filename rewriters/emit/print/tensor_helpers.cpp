#include "rewriters/emit/print/tensor_helpers.h"

#include "support/text.h"

#include <list>

namespace warpsmith::rewrite {
namespace {

/// For the instructions whose operands are packed into 32-bit registers. The launcher keeps older chips from the trap.
std::string packedInstruction(const std::string &name, const std::string &instruction, bool sumsFloats) {
  const char *sum = sumsFloats ? "\"+f\"" : "\"+r\"";
  return concat("\n__device__ __forceinline__ void ", name, "(", sumsFloats ? "float" : "int",
                R"( *sums, const unsigned *left, const unsigned *right) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();
#else
  asm volatile("mma.sync.aligned.)",
                instruction, R"( {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : )",
                sum, "(sums[0]), ", sum, "(sums[1]), ", sum, "(sums[2]), ", sum, R"((sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
#endif
}
)");
}

std::string fragmentLoad(const std::string &name, bool transposes) {
  return concat("\n__device__ __forceinline__ void ", name, R"((unsigned *fragment, const void *line) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();
#else
  asm volatile("ldmatrix.sync.aligned.m8n8.x4)",
                transposes ? ".trans" : "", R"(.shared.b16 {%0, %1, %2, %3}, [%4];"
      : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
      : "l"(__cvta_generic_to_shared(line))
      : "memory");
#endif
}
)");
}

const Helper kSplitFloats{"mma_tf32", {"mma_tf32_bits"}, R"(
// Each float is split into its first 11 bits and the rest, which three products of TF32 numbers put together again.
__device__ __forceinline__ void mma_tf32(float *sums, const float *left, const float *right) {
  unsigned whole[6], high[6], low[6];
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    const float value = i < 4 ? left[i] : right[i - 4];
    // An infinity must not meet the other factor's rest, which may be zero.
    const float finite = fabsf(value) <= 3.402823466e38f ? value : 0.0f;
    high[i] = __float_as_uint(finite) & 0xffffe000u;
    low[i] = __float_as_uint(finite - __uint_as_float(high[i])) + 0x1000u;
    whole[i] = value == finite ? high[i] : __float_as_uint(value + value);
  }
  mma_tf32_bits(sums, low, high + 4);
  mma_tf32_bits(sums, high, low + 4);
  mma_tf32_bits(sums, whole, whole + 4);
}
)"};

const Helper kDoubles{"mma_f64", {}, R"(
__device__ __forceinline__ void mma_f64(double *sums, const double *left, const double *right) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
#pragma unroll
  for (int i = 0; i < 2; ++i)
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1])
        : "d"(left[i]), "d"(right[0]));
#else
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(left[0]), "d"(left[1]), "d"(right[0]));
#endif
}
)"};

const Helper kCopy{kCopyAsync, {"vector_of"}, R"(
// Starts a copy from global to shared memory that takes no registers. Chips before sm_80 make it at once.
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void copy_async(item_t *to, const item_t *from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  *(vector_of<item_t, bytes> *)to = *(const vector_of<item_t, bytes> *)from;
#else
  if (bytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], %2;" : : "l"(__cvta_generic_to_shared(to)), "l"(__cvta_generic_to_global(from)), "n"(16) : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" : : "l"(__cvta_generic_to_shared(to)), "l"(__cvta_generic_to_global(from)), "n"(bytes) : "memory");
#endif
}
)"};

const Helper kAwait{ir::kAwaitCopies, {}, R"(
__device__ __forceinline__ void await_copies() {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}
)"};

const Helper kCapability{kHasTensorCores, {}, R"(
template <typename kernel_t>
inline bool has_tensor_cores(kernel_t *kernel, int only_chip = 0) {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, (const void *)kernel) == cudaSuccess && attributes.ptxVersion >= 80 &&
         (only_chip == 0 || attributes.binaryVersion == only_chip);
}
)"};

} // namespace

const std::vector<Helper> &tensorHelpers() {
  static const std::vector<Helper> kAll = [] {
    static std::list<std::string> texts;
    std::vector<Helper> all;
    const auto add = [&](const std::string &format, const std::string &instruction, bool sumsFloats) {
      const std::string &name = texts.emplace_back(ir::kMultiplyMatrices + format);
      all.push_back({name.c_str(), {}, texts.emplace_back(packedInstruction(name, instruction, sumsFloats)).c_str()});
    };
    for (const char *format : {"f16", "bf16"})
      add(format, concat("m16n8k16.row.col.f32.", format, ".", format, ".f32"), true);
    for (const char *left : {"s8", "u8"})
      for (const char *right : {"s8", "u8"})
        add(concat(left, "_", right), concat("m16n8k32.row.col.s32.", left, ".", right, ".s32"), false);
    add("tf32_bits", "m16n8k8.row.col.f32.tf32.tf32.f32", true);
    for (const bool transposes : {false, true}) {
      const std::string &name = texts.emplace_back(concat(ir::kMultiplyMatrices, "load", transposes ? "_turned" : ""));
      all.push_back({name.c_str(), {}, texts.emplace_back(fragmentLoad(name, transposes)).c_str()});
    }
    all.insert(all.end(), {kSplitFloats, kDoubles, kCopy, kAwait, kCapability});
    return all;
  }();
  return kAll;
}

} // namespace warpsmith::rewrite
