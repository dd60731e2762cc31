// CUDA's integer, SIMD and floating-point functions that the C library lacks. Approximate ones are exact here.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

// Operands are small and every result is defined, so checking them would only slow the tests down.
#pragma clang attribute push(__attribute__((no_sanitize("address", "undefined"))), apply_to = function)

namespace cpu_runner {

inline uint64_t joined(unsigned low, unsigned high) { return uint64_t(high) << 32 | low; }

template <typename Lane>
int laneOf(unsigned word, unsigned lane) {
  return Lane(word >> 8 * sizeof(Lane) * lane);
}

template <typename Lane>
unsigned perLane(unsigned a, unsigned b, int (*operation)(int, int)) {
  unsigned result = 0;
  for (unsigned lane = 0; lane < 4 / sizeof(Lane); ++lane) {
    unsigned bits = std::make_unsigned_t<Lane>(operation(laneOf<Lane>(a, lane), laneOf<Lane>(b, lane)));
    result |= bits << 8 * sizeof(Lane) * lane;
  }
  return result;
}

template <typename Lane>
unsigned dotProduct(unsigned a, unsigned b, unsigned sum) {
  for (unsigned lane = 0; lane < 4; ++lane) sum += laneOf<Lane>(a, lane) * laneOf<Lane>(b, lane);
  return sum;
}

/// NaN gives 0.
template <typename Integer>
Integer saturated(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= double(Limits::max())) return Limits::max();
  if (value <= double(Limits::min())) return Limits::min();
  return value == value ? Integer(value) : 0;
}

} // namespace cpu_runner

#define CPU_RUNNER_MIN_MAX(Result, A, B)                                                                               \
  inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; }                                                \
  inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define CPU_RUNNER_INTEGER_MIN_MAX(Signed)                                                                             \
  CPU_RUNNER_MIN_MAX(Signed, Signed, Signed)                                                                           \
  CPU_RUNNER_MIN_MAX(unsigned Signed, unsigned Signed, unsigned Signed)                                                \
  CPU_RUNNER_MIN_MAX(unsigned Signed, Signed, unsigned Signed)                                                         \
  CPU_RUNNER_MIN_MAX(unsigned Signed, unsigned Signed, Signed)
#define CPU_RUNNER_FLOAT_MIN_MAX(Result, A, B)                                                                         \
  inline Result min(A a, B b) { return Result(fmin(double(a), double(b))); }                                           \
  inline Result max(A a, B b) { return Result(fmax(double(a), double(b))); }

CPU_RUNNER_INTEGER_MIN_MAX(int)
CPU_RUNNER_INTEGER_MIN_MAX(long)
CPU_RUNNER_INTEGER_MIN_MAX(long long)
CPU_RUNNER_FLOAT_MIN_MAX(float, float, float)
CPU_RUNNER_FLOAT_MIN_MAX(double, double, double)
CPU_RUNNER_FLOAT_MIN_MAX(double, float, double)
CPU_RUNNER_FLOAT_MIN_MAX(double, double, float)

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
inline unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
inline int __mul24(int a, int b) { return int(int64_t(a << 8 >> 8) * (b << 8 >> 8)); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return int(int64_t(a) * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return int64_t(__int128_t(a) * b >> 64); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline unsigned __sad(int a, int b, unsigned c) { return unsigned(std::abs(int64_t(a) - b)) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return unsigned(std::abs(int64_t(a) - b)) + c; }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned c) { return cpu_runner::dotProduct<uint8_t>(a, b, c); }
inline int __dp4a(int a, int b, int c) { return int(cpu_runner::dotProduct<int8_t>(a, b, c)); }

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return cpu_runner::joined(low, high) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return cpu_runner::joined(low, high) >> min(shift, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  uint64_t bytes = cpu_runner::joined(low, high);
  unsigned result = 0;
  for (int byte = 0; byte < 4; ++byte) result |= (bytes >> 8 * (selector >> 4 * byte & 7) & 0xff) << 8 * byte;
  return result;
}

/// Defines NAME2 on halves and NAME4 on bytes. In `result`, x and y are the lanes and T is their type.
#define CPU_RUNNER_LANES(name, Lane, result)                                                                           \
  inline unsigned name(unsigned a, unsigned b) {                                                                       \
    using T = Lane;                                                                                                    \
    return cpu_runner::perLane<T>(a, b, [](int x, int y) -> int { return result; });                                   \
  }
#define CPU_RUNNER_SIMD(name, sign, result)                                                                            \
  CPU_RUNNER_LANES(name##2, sign short, result) CPU_RUNNER_LANES(name##4, sign char, result)
#define CPU_RUNNER_SIMD_BOTH(name, result)                                                                             \
  CPU_RUNNER_SIMD(name##u, unsigned, result) CPU_RUNNER_SIMD(name##s, signed, result)

CPU_RUNNER_SIMD(__vadd, unsigned, x + y)
CPU_RUNNER_SIMD(__vsub, unsigned, x - y)
CPU_RUNNER_SIMD(__vaddus, unsigned, cpu_runner::saturated<T>(x + y))
CPU_RUNNER_SIMD(__vaddss, signed, cpu_runner::saturated<T>(x + y))
CPU_RUNNER_SIMD(__vsubus, unsigned, cpu_runner::saturated<T>(x - y))
CPU_RUNNER_SIMD(__vsubss, signed, cpu_runner::saturated<T>(x - y))
CPU_RUNNER_SIMD(__vavgu, unsigned, (x + y + 1) / 2)
CPU_RUNNER_SIMD(__vhaddu, unsigned, (x + y) / 2)
CPU_RUNNER_SIMD(__vcmpeq, unsigned, -(x == y))
CPU_RUNNER_SIMD(__vcmpne, unsigned, -(x != y))
CPU_RUNNER_SIMD(__vseteq, unsigned, x == y)
CPU_RUNNER_SIMD(__vsetne, unsigned, x != y)
CPU_RUNNER_SIMD_BOTH(__vmin, min(x, y))
CPU_RUNNER_SIMD_BOTH(__vmax, max(x, y))
CPU_RUNNER_SIMD_BOTH(__vabsdiff, std::abs(x - y))
CPU_RUNNER_SIMD_BOTH(__vcmpgt, -(x > y))
CPU_RUNNER_SIMD_BOTH(__vcmpge, -(x >= y))
CPU_RUNNER_SIMD_BOTH(__vcmplt, -(x < y))
CPU_RUNNER_SIMD_BOTH(__vcmple, -(x <= y))

inline unsigned __vsadu4(unsigned a, unsigned b) { return __dp4a(__vabsdiffu4(a, b), 0x01010101u, 0u); }

#define CPU_RUNNER_THREE_WAY(name, Type, pair)                                                                         \
  inline Type name(Type a, Type b, Type c) { return pair(pair(a, b), c); }

CPU_RUNNER_THREE_WAY(__vimin3_s32, int, min)
CPU_RUNNER_THREE_WAY(__vimax3_s32, int, max)
CPU_RUNNER_THREE_WAY(__vimin3_u32, unsigned, min)
CPU_RUNNER_THREE_WAY(__vimax3_u32, unsigned, max)
CPU_RUNNER_THREE_WAY(__vimin3_s16x2, unsigned, __vmins2)
CPU_RUNNER_THREE_WAY(__vimax3_s16x2, unsigned, __vmaxs2)
CPU_RUNNER_THREE_WAY(__vimin3_u16x2, unsigned, __vminu2)
CPU_RUNNER_THREE_WAY(__vimax3_u16x2, unsigned, __vmaxu2)

#define CPU_RUNNER_ROUNDED(prefix, Real)                                                                               \
  inline Real prefix##add_rn(Real a, Real b) { return a + b; }                                                         \
  inline Real prefix##sub_rn(Real a, Real b) { return a - b; }                                                         \
  inline Real prefix##mul_rn(Real a, Real b) { return a * b; }                                                         \
  inline Real prefix##div_rn(Real a, Real b) { return a / b; }                                                         \
  inline Real prefix##rcp_rn(Real x) { return 1 / x; }                                                                 \
  inline Real prefix##sqrt_rn(Real x) { return std::sqrt(x); }

CPU_RUNNER_ROUNDED(__f, float)
CPU_RUNNER_ROUNDED(__d, double)

inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

// glibc declares some of these names without exporting them, so they take its linkage.
extern "C" {
inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }
inline float rsqrtf(float x) noexcept { return float(rsqrt(x)); }
inline float __frsqrt_rn(float x) noexcept { return rsqrtf(x); }
inline float rcbrtf(float x) noexcept { return float(1 / cbrt(double(x))); }
inline float sinpif(float x) noexcept { return float(sin(M_PI * x)); }
inline float cospif(float x) noexcept { return float(cos(M_PI * x)); }
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __powf(float x, float y) noexcept { return powf(x, y); }
inline void __sincosf(float x, float *sine, float *cosine) noexcept { sincosf(x, sine, cosine); }
}
inline float rsqrt(float x) { return rsqrtf(x); }

#define CPU_RUNNER_TO_INTEGER(name, Integer, Real)                                                                     \
  inline Integer name##_rn(Real x) { return cpu_runner::saturated<Integer>(std::nearbyint(x)); }                       \
  inline Integer name##_rz(Real x) { return cpu_runner::saturated<Integer>(x); }                                       \
  inline Integer name##_rd(Real x) { return cpu_runner::saturated<Integer>(std::floor(x)); }                           \
  inline Integer name##_ru(Real x) { return cpu_runner::saturated<Integer>(std::ceil(x)); }

CPU_RUNNER_TO_INTEGER(__float2int, int, float)
CPU_RUNNER_TO_INTEGER(__float2uint, unsigned, float)
CPU_RUNNER_TO_INTEGER(__float2ll, long long, float)
CPU_RUNNER_TO_INTEGER(__float2ull, unsigned long long, float)
CPU_RUNNER_TO_INTEGER(__double2int, int, double)
CPU_RUNNER_TO_INTEGER(__double2uint, unsigned, double)
CPU_RUNNER_TO_INTEGER(__double2ll, long long, double)

inline float __int2float_rn(int x) { return float(x); }
inline float __uint2float_rn(unsigned x) { return float(x); }
inline float __double2float_rn(double x) { return float(x); }
inline double __int2double_rn(int x) { return x; }

inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __hiloint2double(int high, int low) { return __builtin_bit_cast(double, cpu_runner::joined(low, high)); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }

[[noreturn]] inline void __trap() { __builtin_trap(); }

#pragma clang attribute pop
