// The calls that translate.py puts in place of launches, kernel bodies and shared declarations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <cuda_runtime_api.h>

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace cpu_runner {

/// Holds the configuration for the kernel that is called next. Always false, so that it can lead a `?:`.
bool configure(dim3 grid, dim3 block, size_t sharedBytes = 0, cudaStream_t stream = nullptr);

void cooperateInNextLaunch();

template <typename T>
constexpr bool kIsReadOnly = false;
template <typename T>
inline constexpr bool kIsReadOnly<const T *__restrict> = true;

struct Argument {
  /// The detour through an integer sheds `volatile` and `__restrict__`.
  template <typename T>
  Argument(T &value)
      : data(reinterpret_cast<void *>(uintptr_t(&value))), size(sizeof(T)), alignment(alignof(T)),
        isReadOnly(kIsReadOnly<T>), isPointer(std::is_convertible_v<T &, const volatile void *> && std::is_scalar_v<T>),
        mayWrite(std::is_convertible_v<T &, volatile void *>) {}

  void *data;
  size_t size;
  size_t alignment;
  /// A pointer through which the GPU may read stale values.
  bool isReadOnly;
  bool isPointer;
  bool mayWrite;
};

struct Kernel {
  /// A type named CpuRunnerTag that is local to the kernel, so that its mangled name holds the kernel's.
  const std::type_info &tag;
  /// The first argument of __launch_bounds__.
  size_t maxThreads;
  std::initializer_list<Argument> arguments;
};

struct ThreadBody {
  void (*run)(const void *closure);
  const void *closure;
};

void launch(const Kernel &kernel, ThreadBody body);

/// `body` copies the parameters, so that each thread has its own.
template <typename Body>
void launchClosure(const Kernel &kernel, const Body &body) {
  launch(kernel, {[](const void *closure) { Body (*static_cast<const Body *>(closure))(); }, &body});
}

/// Copies a kernel's arguments, for a later call.
using Binder = std::function<std::function<void()>(void **)>;
void noteKernel(const void *address, Binder binder);

/// Stands for the cast of a kernel to `const void *`, after which a graph can call it.
struct KernelAddress {
  template <typename... Parameters>
  const void *operator<<(void (*kernel)(Parameters...)) const {
    noteKernel(reinterpret_cast<const void *>(kernel), [kernel](void **places) -> std::function<void()> {
      const std::tuple<Parameters...> values{*static_cast<Parameters *>(*places++)...};
      return [kernel, values] { std::apply(kernel, values); };
    });
    return reinterpret_cast<const void *>(kernel);
  }
};

/// Makes a __shared__ variable start each block as garbage. Always true, so that it can initialise a static.
bool registerShared(const volatile void *address, size_t bytes);

} // namespace cpu_runner

/// For programs that test what is left behind.
extern "C" {
size_t cpuRunnerGraphsAlive();
size_t cpuRunnerGraphReplays();
size_t cpuRunnerAllocations();
}
