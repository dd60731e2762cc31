// What nvcc declares for every program and Clang's CUDA headers do not.
#pragma once

#include <string_view>

namespace warpsmith::frontend {

inline constexpr const char *kPreludePath = "/warpsmith/prelude.h";

/// Read after Clang's CUDA headers and before the user's code. Nothing is compiled, so declarations are enough.
inline constexpr std::string_view kPrelude = R"cuda(
#pragma clang system_header
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <new>
#include <stdio.h>
#include <time.h>

#undef __CUDACC__
#define __CUDACC__ 1
#undef __managed__
#define __managed__ __device__

__host__ int min(int, int);
__host__ int max(int, int);

// Clang's returns a float. The attribute makes this a second overload, and the preferred one.
__device__ double pow(float, int) __attribute__((enable_if(true, "")));
namespace std { using ::pow; }

template <class __T> __device__ __T __ldca(const __T *);
template <class __T> __device__ __T __ldlu(const __T *);
template <class __T> __device__ void __stcg(__T *, __remove_cv(__T));
template <class __T> __device__ void __stcs(__T *, __remove_cv(__T));
template <class __T> __device__ void __stwb(__T *, __remove_cv(__T));
__device__ float2 atomicAdd(float2 *, float2);
__device__ float4 atomicAdd(float4 *, float4);

constexpr int __NV_ATOMIC_RELAXED = 0, __NV_ATOMIC_CONSUME = 1, __NV_ATOMIC_ACQUIRE = 2, __NV_ATOMIC_RELEASE = 3,
              __NV_ATOMIC_ACQ_REL = 4, __NV_ATOMIC_SEQ_CST = 5;
constexpr int __NV_THREAD_SCOPE_THREAD = 0, __NV_THREAD_SCOPE_BLOCK = 1, __NV_THREAD_SCOPE_CLUSTER = 2,
              __NV_THREAD_SCOPE_DEVICE = 3, __NV_THREAD_SCOPE_SYSTEM = 4;
#define __warpsmith_atomic(result, name) \
  template <class __T, class... __Rest> __device__ result __nv_atomic_##name(__T *, __Rest...);
__warpsmith_atomic(__T, fetch_add) __warpsmith_atomic(void, add) __warpsmith_atomic(__T, fetch_sub)
__warpsmith_atomic(void, sub) __warpsmith_atomic(__T, fetch_and) __warpsmith_atomic(void, and)
__warpsmith_atomic(__T, fetch_or) __warpsmith_atomic(void, or) __warpsmith_atomic(__T, fetch_xor)
__warpsmith_atomic(void, xor) __warpsmith_atomic(__T, fetch_min) __warpsmith_atomic(void, min)
__warpsmith_atomic(__T, fetch_max) __warpsmith_atomic(void, max) __warpsmith_atomic(__T, load_n)
__warpsmith_atomic(void, load) __warpsmith_atomic(void, store_n) __warpsmith_atomic(void, store)
__warpsmith_atomic(__T, exchange_n) __warpsmith_atomic(void, exchange)
__warpsmith_atomic(bool, compare_exchange_n) __warpsmith_atomic(bool, compare_exchange)
#undef __warpsmith_atomic
__device__ void __nv_atomic_thread_fence(int, int = __NV_THREAD_SCOPE_SYSTEM);
)cuda";

} // namespace warpsmith::frontend
