// The worker's own kernels. Each takes any grid, and memory that is aligned to its elements.
#include "runtime/memory/values.h"

using namespace warpsmith::runtime;
using std::uint64_t;

namespace {

__device__ uint64_t firstIndex() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ uint64_t indexStride() { return uint64_t{gridDim.x} * blockDim.x; }

template <typename Value>
__device__ Value &at(uint64_t address) {
  return *reinterpret_cast<Value *>(address);
}

__device__ uint64_t load(uint64_t address, unsigned size) {
  switch (size) {
  case 1: return at<std::uint8_t>(address);
  case 2: return at<std::uint16_t>(address);
  case 4: return at<std::uint32_t>(address);
  default: return at<uint64_t>(address);
  }
}

__device__ void store(uint64_t address, unsigned size, uint64_t bits) {
  switch (size) {
  case 1: at<std::uint8_t>(address) = bits; break;
  case 2: at<std::uint16_t>(address) = bits; break;
  case 4: at<std::uint32_t>(address) = bits; break;
  default: at<uint64_t>(address) = bits; break;
  }
}

__device__ uint64_t nanoseconds() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

} // namespace

extern "C" __global__ void scramble(uint64_t address, uint64_t bytes, Element element, bool special, uint64_t seed) {
  const unsigned size = sizeOf(element);
  const uint64_t count = bytes / size;
  for (uint64_t index = firstIndex(); index < count; index += indexStride())
    store(address + index * size, size, scrambled(element, special, seed, index));
}

/// Flips the last bit of about half of the floats that are finite and not zero.
extern "C" __global__ void nudge(uint64_t address, uint64_t bytes, Element element, uint64_t seed) {
  const unsigned size = sizeOf(element);
  for (uint64_t index = firstIndex(); index < bytes / size; index += indexStride()) {
    const uint64_t bits = load(address + index * size, size);
    const double value = valueOf(element, bits);
    if (isFinite(value) && value != 0) store(address + index * size, size, bits ^ (mix(seed + index) & 1));
  }
}

/// Compares the bytes from `begin` to `end` of two blocks, which are aligned to 16 bytes and padded to a multiple.
extern "C" __global__ void compare(uint64_t first, uint64_t second, uint64_t begin, uint64_t end, Element element,
                                   Mismatch *result) {
  constexpr uint64_t chunk = sizeof(uint4);
  const unsigned size = sizeOf(element);
  unsigned long long elements = 0;
  unsigned long long firstOffset = ~0ULL;
  double largestDistance = 0;
  double largestMagnitude = 0;
  for (uint64_t start = (begin / chunk + firstIndex()) * chunk; start < end; start += indexStride() * chunk) {
    const uint4 a = at<uint4>(first + start);
    const uint4 b = at<uint4>(second + start);
    if (a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w) continue;
    for (uint64_t offset = max(start, begin); offset < min(start + chunk, end); offset += size) {
      const uint64_t before = load(first + offset, size);
      const uint64_t after = load(second + offset, size);
      if (before == after) continue;
      if (elements++ == 0) firstOffset = offset - begin;
      largestDistance = fmax(largestDistance, distance(element, before, after));
      const double value = valueOf(element, after);
      if (isFinite(value)) largestMagnitude = fmax(largestMagnitude, fabs(value));
    }
  }
  if (elements == 0) return;
  atomicAdd(&result->elements, elements);
  atomicMin(&result->firstOffset, firstOffset);
  atomicMax(&result->largestDistance, static_cast<unsigned long long>(__double_as_longlong(largestDistance)));
  atomicMax(&result->largestMagnitude, static_cast<unsigned long long>(__double_as_longlong(largestMagnitude)));
}

/// Holds its stream until the host opens the gate, or gives up in case the host is waiting for the stream.
extern "C" __global__ void waitAtGate(const volatile int *open) {
  constexpr uint64_t patience = 50'000'000;
  const uint64_t start = nanoseconds();
  while (*open == 0 && nanoseconds() - start < patience) {
  }
}
