// Runs each launch on standard input twice, with the original kernel and through its launcher, and compares memory.
// It names each step before it takes it, so that a crash can be laid at the right door.
#pragma once

#include "launch.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace fuzz {

class Memory {
public:
  explicit Memory(const Launch &launch) : launch_(launch), state_(launch.seed) {
    std::vector<char> contents[kBuffers];
    for (int i = 0; i < kBuffers; ++i) contents[i].resize(launch.bytesOf(i));
    for (const Buffer &buffer : launch.buffers) fill(buffer, contents[buffer.allocation].data() + buffer.offset);
    for (int i = 0; i < kBuffers; ++i) {
      cudaMalloc((void **)&allocations_[i], contents[i].size());
      if (!contents[i].empty())
        cudaMemcpy(allocations_[i], contents[i].data(), contents[i].size(), cudaMemcpyHostToDevice);
    }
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
      const std::vector<char> own = download(i), others = other.download(i);
      if (own == others) continue;
      const long at = std::mismatch(own.begin(), own.end(), others.begin()).first - own.begin();
      std::printf("differs at byte %ld of allocation %d\n", at, i);
      return;
    }
  }

private:
  std::vector<char> download(int allocation) const {
    std::vector<char> bytes(launch_.bytesOf(allocation));
    if (!bytes.empty() &&
        cudaMemcpy(bytes.data(), allocations_[allocation], bytes.size(), cudaMemcpyDeviceToHost) != cudaSuccess) {
      std::puts("differs in that the GPU has faulted");
      std::exit(1);
    }
    return bytes;
  }

  /// Wide integers stay small, so that the kernels' signed arithmetic seldom overflows.
  __attribute__((no_sanitize("address", "undefined"))) void fill(const Buffer &buffer, char *start) {
    const long element = buffer.element, size = element < 0 ? -element : element;
    for (char *at = start, *end = at + buffer.bytes; at < end; at += size) {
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
