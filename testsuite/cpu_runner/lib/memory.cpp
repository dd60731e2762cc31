#include "testsuite/cpu_runner/lib/memory.h"

#include "testsuite/cpu_runner/include/cpu_launch.h"
#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/streams.h"
#include "testsuite/cpu_runner/lib/timeline.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

#include <cuda.h>
#include <sanitizer/allocator_interface.h>
#include <sys/mman.h>
#include <unistd.h>

namespace cpu_runner {
namespace {

constexpr size_t kAlignment = 512;
constexpr size_t kPitchAlignment = 512;
/// Blocks this large start as zeros, and are zeroed, by dropping their pages: they mostly serve to flush a cache.
constexpr size_t kLargeBytes = 64 << 20;

struct Heap {
  std::mutex mutex;
  std::map<uintptr_t, size_t> blocks;
};

/// The host memory that is registered. It is a plain array, since the hook on free() looks at it.
std::array<std::atomic<uintptr_t>, 64> pinnedBegins, pinnedEnds;

std::optional<size_t> pinnedAt(const volatile void *address) {
  for (size_t i = 0; i < pinnedBegins.size(); ++i)
    if (pinnedBegins[i] <= uintptr_t(address) && uintptr_t(address) < pinnedEnds[i]) return i;
  return std::nullopt;
}

void onFree(const volatile void *address) {
  if (pinnedAt(address)) fail("memory is freed while it is registered");
}

/// Programs may allocate and free in the constructors and destructors of globals.
Heap &heap() {
  static Heap &instance = *new Heap;
  return instance;
}

void fill(void *target, int value, size_t bytes) {
  auto *begin = static_cast<char *>(target);
  if (value != 0 || bytes < kLargeBytes) {
    std::memset(begin, value, bytes);
    return;
  }
  size_t page = sysconf(_SC_PAGESIZE), head = -uintptr_t(begin) % page, tail = (bytes - head) % page;
  std::memset(begin, 0, head);
  std::memset(begin + bytes - tail, 0, tail);
  if (madvise(begin + head, bytes - head - tail, MADV_DONTNEED) != 0) fail("cannot clear a large block");
}

CUresult getAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
  std::optional<Allocation> allocation = allocationAt(address);
  if (!allocation) return CUDA_ERROR_NOT_FOUND;
  if (base) *base = allocation->address;
  if (bytes) *bytes = allocation->bytes;
  return CUDA_SUCCESS;
}

} // namespace

void *allocate(size_t bytes) {
  void *block = nullptr;
  if (posix_memalign(&block, kAlignment, bytes) != 0) return nullptr;
  fill(block, bytes < kLargeBytes ? kGarbage : 0, bytes);
  std::lock_guard lock(heap().mutex);
  heap().blocks[uintptr_t(block)] = bytes;
  return block;
}

std::optional<Allocation> allocationAt(uintptr_t address) {
  std::lock_guard lock(heap().mutex);
  auto after = heap().blocks.upper_bound(address);
  if (after == heap().blocks.begin()) return std::nullopt;
  auto [base, bytes] = *std::prev(after);
  if (address - base >= bytes) return std::nullopt;
  return Allocation{base, bytes};
}

} // namespace cpu_runner

using namespace cpu_runner;

size_t cpuRunnerAllocations() { return heap().blocks.size(); }

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  noteStart();
  *pointer = bytes == 0 || std::getenv("CPU_RUNNER_REFUSE") ? nullptr : allocate(bytes);
  return *pointer || bytes == 0 ? cudaSuccess : report(cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void *pointer) {
  waitForAll();
  return cudaFreeAsync(pointer, nullptr);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t) {
  forgetBuffer(pointer);
  std::lock_guard lock(heap().mutex);
  if (pointer && !heap().blocks.erase(uintptr_t(pointer))) return report(cudaErrorInvalidValue);
  std::free(pointer);
  return cudaSuccess;
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t rowBytes, size_t rows) {
  *pitch = (rowBytes + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
  return cudaMalloc(pointer, *pitch * rows);
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned) {
  const cudaError_t status = cudaMalloc(pointer, bytes);
  noteManaged(*pointer);
  return status;
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t) { return cudaMalloc(pointer, bytes); }
cudaError_t cudaMallocHost(void **pointer, size_t bytes) { return cudaMalloc(pointer, bytes); }
cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned) { return cudaMalloc(pointer, bytes); }
cudaError_t cudaFreeHost(void *pointer) { return cudaFree(pointer); }

cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned) {
  [[maybe_unused]] static const int hooks =
      __sanitizer_install_malloc_and_free_hooks([](const volatile void *, size_t) {}, onFree);
  noteStart();
  std::lock_guard lock(heap().mutex);
  if (pinnedAt(address)) return report(cudaErrorHostMemoryAlreadyRegistered);
  auto slot = size_t(std::find(pinnedEnds.begin(), pinnedEnds.end(), 0U) - pinnedEnds.begin());
  if (slot == pinnedEnds.size() || std::getenv("CPU_RUNNER_NO_PINNING")) return report(cudaErrorMemoryAllocation);
  pinnedBegins[slot] = uintptr_t(address);
  pinnedEnds[slot] = uintptr_t(address) + bytes;
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pointer, void *address, unsigned) {
  *pointer = address;
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *address) {
  std::optional<size_t> slot = pinnedAt(address);
  if (!slot || pinnedBegins[*slot] != uintptr_t(address)) return report(cudaErrorHostMemoryNotRegistered);
  pinnedEnds[*slot] = 0;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *address) {
  noteStart();
  *attributes = {pinnedAt(address)                  ? cudaMemoryTypeHost
                 : allocationAt(uintptr_t(address)) ? cudaMemoryTypeDevice
                                                    : cudaMemoryTypeUnregistered};
  return cudaSuccess;
}

cudaError_t cudaMemset(void *target, int value, size_t bytes) { return cudaMemsetAsync(target, value, bytes, nullptr); }

cudaError_t cudaMemsetAsync(void *target, int value, size_t bytes, cudaStream_t stream) {
  catchUp(stream);
  if (bytes == 0) return cudaSuccess;
  if (auto block = allocationAt(uintptr_t(target)); block && uintptr_t(target) + bytes > block->address + block->bytes)
    return report(cudaErrorInvalidValue);
  const Work work(stream, {{target, true}});
  fill(target, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemset2D(void *target, size_t pitch, int value, size_t rowBytes, size_t rows) {
  if (rowBytes > pitch) return report(cudaErrorInvalidValue);
  for (size_t row = 0; row < rows; ++row) fill(static_cast<char *>(target) + row * pitch, value, rowBytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, cudaMemcpyKind kind) {
  const Work work(nullptr, {{target, true}, {source, false}});
  if (bytes != 0) std::memmove(target, source, bytes);
  if (kind != cudaMemcpyDeviceToDevice) waitFor(clockOf(nullptr));
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  const Work work(stream, {{target, true}, {source, false}});
  if (bytes != 0) enqueue(stream, [=] { std::memmove(target, source, bytes); });
  // A copy of pageable memory is done with it when the call returns.
  if (!pinnedAt(source) && !pinnedAt(target)) catchUp(stream);
  if (!pinnedAt(target) && !allocationAt(uintptr_t(target))) waitFor(clockOf(stream));
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *target, size_t targetPitch, const void *source, size_t sourcePitch, size_t rowBytes,
                         size_t rows, cudaMemcpyKind) {
  if (rowBytes > targetPitch || rowBytes > sourcePitch) return report(cudaErrorInvalidPitchValue);
  for (size_t row = 0; row < rows; ++row)
    std::memmove(static_cast<char *>(target) + row * targetPitch, static_cast<const char *>(source) + row * sourcePitch,
                 rowBytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *target, size_t targetPitch, const void *source, size_t sourcePitch, size_t rowBytes,
                              size_t rows, cudaMemcpyKind kind, cudaStream_t stream) {
  catchUp(stream);
  return cudaMemcpy2D(target, targetPitch, source, sourcePitch, rowBytes, rows, kind);
}

// A __device__ or __constant__ variable is an ordinary global here.
cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
  *pointer = const_cast<void *>(symbol);
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *source, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return cudaMemcpy(static_cast<char *>(const_cast<void *>(symbol)) + offset, source, bytes, kind);
}

cudaError_t cudaMemcpyFromSymbol(void *target, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpy(target, static_cast<const char *>(symbol) + offset, bytes, kind);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult *status) {
  int (*getContextId)(void *, unsigned long long *) = [](void *, unsigned long long *id) {
    *id = 1;
    return 0;
  };
  const std::string_view name = symbol;
  *function = name == "cuMemGetAddressRange" ? reinterpret_cast<void *>(getAddressRange)
              : name == "cuCtxGetId"         ? reinterpret_cast<void *>(getContextId)
                                             : nullptr;
  if (status) *status = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult *status) {
  return cudaGetDriverEntryPointByVersion(symbol, function, CUDART_VERSION, flags, status);
}
