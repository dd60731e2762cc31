// What the programs of hosts.py take from a library. To warpsmith it is a system header.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <vector>

#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
bool cpuRunnerHasStarted();
bool cpuRunnerIsBusy();
bool cpuRunnerHasWaited();
}

namespace library {

constexpr int kCount = 300;
constexpr size_t kBytes = kCount * sizeof(unsigned);

inline std::vector<const unsigned *> &tracked() {
  static auto &buffers = *new std::vector<const unsigned *>;
  return buffers;
}

inline unsigned digestOf(const unsigned *values, int count) {
  unsigned digest = 0;
  for (int i = 0; i < count; ++i) digest = digest * 31 + values[i];
  return digest;
}

inline void fill(unsigned *device, unsigned seed) {
  std::vector<unsigned> values(kCount);
  for (unsigned &value : values) value = (seed = seed * 1664525 + 1013904223) >> 24;
  cudaMemcpy(device, values.data(), kBytes, cudaMemcpyHostToDevice);
}

inline unsigned fetch(const unsigned *device) {
  std::vector<unsigned> values(kCount);
  cudaMemcpy(values.data(), device, kBytes, cudaMemcpyDeviceToHost);
  return digestOf(values.data(), kCount);
}

/// Prints what the host can tell without waiting.
inline void glance() {
  printf("started %d error %d\n", int(cpuRunnerHasStarted()), int(cudaPeekAtLastError()));
  printf("%s\n", !cpuRunnerIsBusy() ? "idle" : cpuRunnerHasWaited() ? "busy after a wait" : "busy");
}

inline void look() {
  glance();
  cudaDeviceSynchronize();
  for (const unsigned *buffer : tracked()) {
    cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, buffer);
    printf("buffer %x\n", attributes.type == cudaMemoryTypeDevice ? fetch(buffer) : 0);
  }
}

struct Element {
  const unsigned *device;
};

inline std::ostream &operator<<(std::ostream &stream, const Element &element) {
  cudaDeviceSynchronize();
  return stream << fetch(element.device);
}

/// Gives the scene a process of its own, in which CUDA has not started.
inline void play(int number, int (*scene)(int), int mode) {
  printf("scene %d\n", number);
  fflush(stdout);
  if (fork() == 0) {
    atexit(look);
    try {
      printf("returns %d\n", scene(mode));
    } catch (int thrown) {
      printf("throws %d\n", thrown);
    }
    exit(0);
  }
  int status = 0;
  wait(&status);
  printf("status %d\n", status);
}

} // namespace library
