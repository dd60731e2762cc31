// Runs each launch on standard input twice, with the original kernel and through its launcher, and compares memory.
// It names each step before it takes it, so that a crash can be laid at the right door.
#pragma once

#include "launch.h"

#include <cstring>

namespace fuzz {

class Memory {
public:
  explicit Memory(const Launch &launch) : launch_(launch), state_(launch.seed) {
    for (int i = 0; i < kBuffers; ++i) cudaMalloc((void **)&allocations_[i], launch.bytesOf(i));
    for (int i = 0; i < kBuffers; ++i) fill(i);
  }
  Memory(const Memory &) = delete;
  ~Memory() {
    for (char *allocation : allocations_) cudaFree(allocation);
  }

  char *operator[](int buffer) const {
    return allocations_[launch_.buffers[buffer].allocation] + launch_.buffers[buffer].offset;
  }

  void reportDifference(const Memory &other) const {
    for (int i = 0; i < kBuffers; ++i) {
      const long bytes = launch_.bytesOf(i);
      if (bytes == 0 || std::memcmp(allocations_[i], other.allocations_[i], bytes) == 0) continue;
      long at = 0;
      while (allocations_[i][at] == other.allocations_[i][at]) ++at;
      std::printf("differs at byte %ld of allocation %d\n", at, i);
      return;
    }
  }

private:
  /// Wide integers stay small, so that the kernels' signed arithmetic seldom overflows.
  __attribute__((no_sanitize("address", "undefined"))) void fill(int buffer) {
    const long element = launch_.buffers[buffer].element, size = element < 0 ? -element : element;
    for (char *at = (*this)[buffer], *end = at + launch_.buffers[buffer].bytes; at < end; at += size) {
      state_ = state_ * 6364136223846793005UL + 1442695040888963407UL;
      const long value = long(state_ >> 53) - 700;
      if (element == -4) *(float *)at = value / 7.0f;
      if (element == -8) *(double *)at = value / 7.0;
      if (element == 1) *at = char(value);
      if (element == 2) *(short *)at = short(value * 47);
      if (element == 4) *(int *)at = int(value);
      if (element == 8) *(long *)at = value;
    }
  }

  const Launch &launch_;
  unsigned long state_;
  char *allocations_[kBuffers] = {};
};

/// The generated program defines this.
void launchKernel(const Launch &launch, const Memory &memory, bool original);

} // namespace fuzz

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (fuzz::Launch launch; launch.read(stdin);) {
    const fuzz::Memory expected(launch), actual(launch);
    std::puts("original");
    fuzz::launchKernel(launch, expected, true);
    const cudaError_t status = cudaGetLastError();
    std::puts("output");
    fuzz::launchKernel(launch, actual, false);
    if (cudaGetLastError() != status) std::puts("differs in the error that CUDA reports");
    expected.reportDifference(actual);
  }
}
