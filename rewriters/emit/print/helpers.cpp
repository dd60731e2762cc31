#include "rewriters/emit/print/helpers.h"

#include "analysis/ir/half.h"
#include "analysis/ir/walk.h"
#include "rewriters/core/host_plan.h"
#include "rewriters/emit/print/guard_helpers.h"
#include "rewriters/emit/print/host_helpers.h"
#include "rewriters/emit/print/persist_helpers.h"
#include "rewriters/emit/print/queue_helpers.h"
#include "rewriters/emit/print/spell_out.h"
#include "rewriters/emit/print/tensor_helpers.h"

#include "analysis/structure/assertions.h"
#include "support/text.h"
#include <ranges>

namespace warpsmith::rewrite {
namespace {

constexpr const char *kBitsAs = "bits_as";

/// The headers and helpers that it takes to use the narrow floats that the text names.
void addNeedsOf(std::string_view text, std::set<std::string> &names) {
  for (const auto &[mark, header] :
       {std::pair{"half", "cuda_fp16.h"}, {"bfloat", "cuda_bf16.h"}, {"fp8", "cuda_fp8.h"}})
    if (text.find(mark) != std::string::npos) names.insert(header);
  if (text.find(kBitsAs) != std::string::npos) names.insert(kBitsAs);
}

void addNeedsOf(const ir::Shape &shape, std::set<std::string> &names) {
  if (ir::isNarrowFloat(shape.scalar)) addNeedsOf(ir::toBits(shape.scalar, ""), names);
  if (shape.element) addNeedsOf(*shape.element, names);
  for (const ir::Shape::Member &member : shape.members) addNeedsOf(*member.shape, names);
}

// The code is C++11. Users' macros are put aside around it.
const std::vector<Helper> kHelpers{
    {"vector_of", {}, R"(
template <typename item_t, int bytes>
struct __attribute__((aligned(bytes), may_alias)) vector_of {
  item_t item[bytes / sizeof(item_t)];
};
)"},
    {"load_wide", {"vector_of"}, R"(
// Copies `count` elements in aligned accesses of `bytes` bytes.
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void load_wide(item_t *to, const item_t *from) {
  const int each = bytes / sizeof(item_t);
#pragma unroll
  for (int at = 0; at < count; at += each) {
    const vector_of<item_t, bytes> part = *(const vector_of<item_t, bytes> *)(from + at);
#pragma unroll
    for (int i = 0; i < each; ++i) to[at + i] = part.item[i];
  }
}
)"},
    {"store_wide", {"vector_of"}, R"(
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void store_wide(item_t *to, const item_t *from) {
  const int each = bytes / sizeof(item_t);
#pragma unroll
  for (int at = 0; at < count; at += each) {
    vector_of<item_t, bytes> part;
#pragma unroll
    for (int i = 0; i < each; ++i) part.item[i] = from[at + i];
    *(vector_of<item_t, bytes> *)(to + at) = part;
  }
}
)"},
    {"unpack", {}, R"(
// Takes 8- or 16-bit elements out of 32-bit words.
template <int count, bool repacked, typename item_t>
__device__ __forceinline__ void unpack(item_t *to, const unsigned *words) {
  const int each = 4 / sizeof(item_t);
#pragma unroll
  for (int i = 0; i < count; ++i) {
    unsigned part = words[i / each] >> (i % each * 32 / each) & (0xffffffffu >> (32 - 32 / each));
    if (each == 4 && i % 4 == 1 && !repacked) {
      // One instruction, where a shift and a mask are two. But those cancel if the word is put together again.
      part = __byte_perm(words[i / 4], 0, 0x4441);
      __builtin_assume(part <= 255);
    }
    to[i] = (item_t)part;
  }
}
)"},
    {"pack", {}, R"(
// Puts 8- or 16-bit elements into 32-bit words.
template <int count, typename item_t>
__device__ __forceinline__ void pack(unsigned *words, const item_t *from) {
#pragma unroll
  for (int i = 0; i < count * (int)sizeof(item_t) / 4; ++i) {
    const item_t *part = from + i * (4 / (int)sizeof(item_t));
    words[i] = sizeof(item_t) == 2 ? __byte_perm(part[0], part[1], 0x5410)
                                   : __byte_perm(__byte_perm(part[0], part[1], 0x40), __byte_perm(part[2 / sizeof(item_t)], part[3 / sizeof(item_t)], 0x40), 0x5410);
  }
}
)"},
    {"load_packed", {"load_wide", "unpack"}, R"(
template <int count, int bytes, bool repacked = false, typename item_t>
__device__ __forceinline__ void load_packed(item_t *to, const item_t *from) {
  unsigned words[count * sizeof(item_t) / 4];
  load_wide<count * sizeof(item_t) / 4, bytes>(words, (const unsigned *)from);
  unpack<count, repacked>(to, words);
}
)"},
    {"store_packed", {"store_wide", "pack"}, R"(
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void store_packed(item_t *to, const item_t *from) {
  unsigned words[count * sizeof(item_t) / 4];
  pack<count>(words, from);
  store_wide<count * sizeof(item_t) / 4, bytes>((unsigned *)to, words);
}
)"},
    {"load_shifted", {"load_wide", "unpack"}, R"(
// Reads from any address through the aligned words around it.
template <int count, int bytes, bool repacked = false, typename item_t>
__device__ __forceinline__ void load_shifted(item_t *to, const item_t *from) {
  const int spanned = (count * sizeof(item_t) + 6) / 4;
  const unsigned lead = (unsigned long long)from % 4;
  unsigned words[spanned + 1] = {};
  load_wide<spanned, bytes>(words, (const unsigned *)((const char *)from - lead));
#pragma unroll
  for (int i = 0; i < spanned; ++i) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * lead);
  unpack<count, repacked>(to, words);
}
)"},
    {"store_shifted", {"store_wide", "pack"}, R"(
// Writes to any address: up to the next aligned word in small pieces, then whole words, then what is left.
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void store_shifted(item_t *to, const item_t *from) {
  typedef vector_of<unsigned short, 2> two_bytes;
  const int last = count * sizeof(item_t) / 4 - 1;
  const unsigned head = (0 - (unsigned long long)to) % 4, tail = 4 - head;
  unsigned words[last + 1];
  pack<count>(words, from);
  unsigned char *first = (unsigned char *)to, *rest = first + head + 4 * last;
  if (head & 1) *first = (unsigned char)words[0];
  if (head & 2) ((two_bytes *)(first + (head & 1)))->item[0] = (unsigned short)(words[0] >> 8 * (head & 1));
#pragma unroll
  for (int i = 0; i < last; ++i) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * head);
  store_wide<last, bytes>((unsigned *)(first + head), words);
  words[last] >>= 8 * head;
  if (tail & 4) store_wide<1, bytes>((unsigned *)rest, words + last);
  if (tail & 2) ((two_bytes *)rest)->item[0] = (unsigned short)words[last];
  if (tail & 1) rest[tail & 2] = (unsigned char)(words[last] >> 8 * (tail & 2));
}
)"},
    {ir::kPairedSine, {}, R"(
__device__ __forceinline__ float paired_sine(float angle) {
  float sine, cosine;
  sincosf(angle, &sine, &cosine);
  return sine;
}
__device__ __forceinline__ double paired_sine(double angle) {
  double sine, cosine;
  sincos(angle, &sine, &cosine);
  return sine;
}
)"},
    {ir::kPairedCosine, {}, R"(
__device__ __forceinline__ float paired_cosine(float angle) {
  float sine, cosine;
  sincosf(angle, &sine, &cosine);
  return cosine;
}
__device__ __forceinline__ double paired_cosine(double angle) {
  double sine, cosine;
  sincos(angle, &sine, &cosine);
  return cosine;
}
)"},
    {"corrected_quotient", {}, R"(
// Makes `rough` the correctly rounded quotient, for a divisor from 2^-30 to 2^30 and a dividend that is not below 2^-90.
__device__ __forceinline__ float corrected_quotient(float rough, float dividend, float divisor) {
  return __fmaf_rn(-__fmaf_rn(divisor, rough, -dividend), 1.0f / divisor, rough);
}
)"},
    {ir::kDivideWhole, {"corrected_quotient"}, R"(
__device__ __forceinline__ float divide_whole(float dividend, float divisor) {
  return corrected_quotient(__fmul_rn(dividend, 1.0f / divisor), dividend, divisor);
}
)"},
    {ir::kDivideNegative, {"corrected_quotient"}, R"(
// The first guess is kept finite, so that the correction can overflow and does not give a NaN.
__device__ __forceinline__ float divide_negative(float dividend, float divisor) {
  return corrected_quotient(fmaxf(__fmul_rn(dividend, 1.0f / divisor), -3.40282347e38f), dividend, divisor);
}
)"},
    {ir::kDivideAny, {"corrected_quotient"}, R"(
// The first guess is kept finite, so that the correction can overflow and does not give a NaN.
__device__ __forceinline__ float divide_any(float dividend, float divisor) {
  const float rough = __fmul_rn(dividend, 1.0f / divisor);
  return corrected_quotient(fminf(fmaxf(rough, -3.40282347e38f), 3.40282347e38f), dividend, divisor);
}
)"},
    {ir::kWholePower, {}, R"(
// The bits of powf. Beyond these limits the power is zero or infinite anyway, and within them it has no special case.
__device__ __forceinline__ float power_without_branches(float base, float exponent) {
  const float size = fminf(fmaxf(fabsf(base), 1e-30f), 1e30f);
#ifdef __CUDA_ARCH__
  __builtin_assume(fabsf(size) <= __int_as_float(0x7f800000));
  __builtin_assume(fabsf(size) != __int_as_float(0x7f800000));
  __builtin_assume(size != 0.0f);
  __builtin_assume(!(size < 0.0f));
#endif
  const float power = powf(size, exponent);
  return base != base ? base + exponent : (int)exponent % 2 == 0 ? power : copysignf(power, base);
}
)"},
    {ir::kSaturate, {}, R"(
__device__ __forceinline__ unsigned char saturated_byte(float value) {
#ifdef __CUDA_ARCH__
  unsigned byte;
  asm("cvt.rzi.sat.u8.f32 %0, %1;" : "=r"(byte) : "f"(value));
  return (unsigned char)byte;
#else
  return (unsigned char)fminf(fmaxf(value, 0.0f), 255.0f);
#endif
}
)"},
    {ir::kDivideDoubles, {}, R"(
static __device__ __noinline__ double divide_in_full(double dividend, double divisor) { return dividend / divisor; }

// Correctly rounded. The compiler shares the reciprocal among the calls with one divisor; a NaN stands in for that of a
// huge or tiny one.
__device__ __forceinline__ double divide_doubles(double dividend, double divisor) {
  const bool is_moderate = fabs(divisor) > 1e-30 && fabs(divisor) < 1e30;
  const double reciprocal = __dmul_rn(1.0 / divisor, __longlong_as_double(is_moderate ? 0x3ffll << 52 : -1ll));
  const double rough = __dmul_rn(dividend, reciprocal);
  const double quotient = __fma_rn(__fma_rn(-rough, divisor, dividend), reciprocal, rough);
  // The upper half, read as a float, is the quickest to compare; this stands for 1e-200.
  if (fabsf(__int_as_float(__double2hiint(quotient))) > 2e-25f) return quotient;
  return dividend == 0 && is_moderate ? rough : divide_in_full(dividend, divisor);
}
)"},
    {kDotBytes, {}, R"(
// __dp4a, which architectures before sm_61 lack.
template <typename word_t>
__device__ __forceinline__ word_t dot_bytes(word_t one, word_t other, word_t total) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 610
  for (int shift = 0; shift < 32; shift += 8)
    total += (unsigned)((word_t)((unsigned)one << shift) >> 24) * (unsigned)((word_t)((unsigned)other << shift) >> 24);
  return total;
#else
  return __dp4a(one, other, total);
#endif
}
)"},
    {kBitsAs, {}, R"(
template <typename to_t, typename from_t>
__device__ __forceinline__ to_t bits_as(const from_t &from) {
  to_t to;
  memcpy((void *)&to, &from, sizeof to);
  return to;
}
)"},
    {ir::kAtRunTime, {}, R"(
// nvcc would work out a function of a constant itself, with other bits than the GPU gives in the original.
static __constant__ int unknown_zero;
__device__ __forceinline__ int at_run_time(int value) { return value ^ unknown_zero; }
__device__ __forceinline__ float at_run_time(float value) { return __int_as_float(at_run_time(__float_as_int(value))); }
__device__ __forceinline__ double at_run_time(double value) {
  return __longlong_as_double(__double_as_longlong(value) ^ unknown_zero);
}
)"},
    {"anew", {}, R"(
// nvcc fuses the last multiplication of some functions into the next add, as it does in the original. It stops doing
// so once a result is shared or moved out of a loop, which `anew` prevents.
__device__ __forceinline__ float anew(float value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+f"(value));
#endif
  return value;
}
__device__ __forceinline__ double anew(double value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+d"(value));
#endif
  return value;
}
)"},
    {ir::kFusedScale, {"anew"}, R"(
__device__ __forceinline__ float fused_scale(float product, float scale) { return anew(product * scale); }
)"},
    {ir::kFusedSum, {"anew"}, R"(
template <typename real_t> __device__ __forceinline__ real_t fused_sum(real_t product, real_t addend) { return product + addend; }
)"},
    {ir::kOpenProduct, {}, R"(
// nvcc scales this by the power of two that follows before it rounds, as it does in the original.
__device__ __forceinline__ float open_product(float one, float other) { return one * other; }
)"},
    {kValidGeometry, {}, R"(
static inline bool valid_geometry(dim3 grid, dim3 block) {
  return grid.x - 1 < 0x7fffffffu && grid.y - 1 < 65535u && grid.z - 1 < 65535u && block.x - 1 < 1024u &&
         block.y - 1 < 1024u && block.z - 1 < 64u && block.x * block.y * block.z <= 1024u;
}
)"},
    {"driver_function", {}, R"(
// The driver is reached through the runtime, so that the program needs no other library.
static inline void *driver_function(const char *name) {
  void *entry = nullptr;
  cudaDriverEntryPointQueryResult found;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &entry, 12000, cudaEnableDefault, &found);
#else
  cudaGetDriverEntryPoint(name, &entry, cudaEnableDefault, &found);
#endif
  return entry;
}
)"},
    {"allocation_of", {"driver_function"}, R"(
// The start of the allocation that holds the address, or 0. Mapped memory counts by its reservation, since one
// buffer may span several mappings.
static inline unsigned long long allocation_of(const void *address) {
  typedef int (*range_of_t)(unsigned long long *, size_t *, unsigned long long);
  typedef int (*attribute_of_t)(void *, int, unsigned long long);
  static const range_of_t range_of = (range_of_t)driver_function("cuMemGetAddressRange");
  static const attribute_of_t attribute_of = (attribute_of_t)driver_function("cuPointerGetAttribute");
  const int range_start = 11, mempool_handle = 17;
  unsigned long long base = 0, at = (unsigned long long)address;
  size_t bytes = 0;
  void *pool = nullptr;
  if (!range_of || range_of(&base, &bytes, at) != 0) return 0;
  if (!attribute_of || (attribute_of(&pool, mempool_handle, at) == 0 && pool)) return base;
  return attribute_of(&base, range_start, at) == 0 ? base : 0;
}
)"},
    {kSeparateAllocations, {"allocation_of"}, R"(
static inline bool separate_allocations(const void *first, const void *second) {
  const unsigned long long first_base = allocation_of(first), second_base = allocation_of(second);
  return first_base != 0 && second_base != 0 && first_base != second_base;
}
)"},
    {kOwnAllocation, {"driver_function"}, R"(
// Whether an allocation starts at the address and holds these bytes, with too few left over to be a pool.
static inline bool own_allocation(const void *address, long long bytes) {
  typedef int (*range_of_t)(unsigned long long *, size_t *, unsigned long long);
  static const range_of_t range_of = (range_of_t)driver_function("cuMemGetAddressRange");
  unsigned long long base = 0, at = (unsigned long long)address;
  size_t size = 0;
  return range_of && range_of(&base, &size, at) == 0 && base == at && bytes <= (long long)size && (long long)size / 2 <= bytes;
}
)"},
    {kTextureFor, {"driver_function"}, R"(
// A texture of an image, or with no pitch of one row. It is 0 if none can be made, or 64 have been.
// Objects are never changed or destroyed, since a launch or a graph may still use them.
template <typename item_t>
static cudaTextureObject_t texture_for(const void *address, size_t columns, size_t lines, size_t pitch) {
  typedef int (*context_id_t)(void *, unsigned long long *);
  static const context_id_t context_id = (context_id_t)driver_function("cuCtxGetId");
  unsigned long long context = 0;
  if (!context_id || context_id(nullptr, &context) != 0) return 0;
  const unsigned long long key[5] = {context, (unsigned long long)address, columns, lines, pitch};
  static unsigned long long keys[64][5];
  static cudaTextureObject_t objects[64];
  static int made = 0;
  static bool locked = false;
  while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE)) continue;
  int at = 0;
  while (at < made && __builtin_memcmp(keys[at], key, sizeof key) != 0) ++at;
  // An error of ours is cleared below, which must not swallow one of the program's.
  if (at == made && made < 64 && cudaPeekAtLastError() == cudaSuccess) {
    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    resource.resType = pitch != 0 ? cudaResourceTypePitch2D : cudaResourceTypeLinear;
    if (pitch != 0) resource.res.pitch2D = {(void *)address, cudaCreateChannelDesc<item_t>(), columns, lines, pitch};
    else resource.res.linear = {(void *)address, cudaCreateChannelDesc<item_t>(), columns * sizeof(item_t)};
    sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (cudaCreateTextureObject(&objects[at], &resource, &sampling, nullptr) == cudaSuccess) __builtin_memcpy(keys[made++], key, sizeof key);
    else cudaGetLastError();
    cudaThreadExchangeStreamCaptureMode(&mode);
  }
  const cudaTextureObject_t object = at < made ? objects[at] : 0;
  __atomic_clear(&locked, __ATOMIC_RELEASE);
  return object;
}
)"},
};

} // namespace

std::string helperFor(const ir::Transfer &transfer) {
  if (transfer.isAsynchronous) return kCopyAsync;
  const bool isPacked = ir::sizeOf(transfer.memory->type) < 4 && transfer.width >= 4;
  const char *kind = !transfer.aligned ? "shifted" : isPacked ? "packed" : "wide";
  return std::string(transfer.toMemory ? "store_" : "load_") + kind;
}

std::set<std::string> helpersOf(const ir::Block &body) {
  std::set<std::string> names;
  ir::forEachStmt(body, [&](const ir::Stmt &stmt) {
    if (const auto *transfer = stmt.as<ir::Transfer>()) names.insert(helperFor(*transfer));
    const auto *effect = stmt.as<ir::Effect>();
    if (effect && effect->code.starts_with(concat("$w::", effect->name, "("))) names.insert(effect->name);
    if (effect && effect->name != "asm" && effect->name != "printf" && effect->name != structure::kFailedAssertion)
      addNeedsOf(effect->code, names);
  });
  ir::forEachNode(withCallsSpelledOut(body), [&](const ir::Expr &node) {
    ir::Expr function = node;
    while (const std::optional<ir::FusedCall> fused = ir::asFusedCall(function)) {
      names.insert(fused->scales ? ir::kFusedScale : ir::kFusedSum);
      function = fused->product;
    }
    if (node->name == "__dp4a") names.insert(kDotBytes);
    if (ir::isHelperCall(*function)) names.insert(function->name);
    if (const std::optional<ir::HalfCall> call = ir::asHalfCall(node)) addNeedsOf(ir::toBits(call->format, ""), names);
    if (node->name != "asm") addNeedsOf(node->code, names);
    if (node->variable && node->variable->shape) addNeedsOf(*node->variable->shape, names);
  });
  return names;
}

std::string helperDefinitions(std::set<std::string> names) {
  std::vector<Helper> helpers = kHelpers;
  for (const std::vector<Helper> *more :
       {&guardHelpers(), &hostHelpers(), &queueHelpers(), &persistHelpers(), &tensorHelpers()})
    helpers.insert(helpers.end(), more->begin(), more->end());
  std::string text;
  for (const Helper &helper : helpers | std::views::reverse) {
    if (!names.contains(helper.name)) continue;
    names.insert(helper.uses.begin(), helper.uses.end());
    text.insert(0, helper.definition);
  }
  return text;
}

} // namespace warpsmith::rewrite
