// What the libraries' versions of the examples share. Each takes its namesake's options, and saves the same result.
#pragma once

#include "../../programs/buffers.h"

template <typename T>
T *allocate(size_t count) {
  T *device;
  CHECK(cudaMalloc(&device, count * sizeof(T)));
  CHECK(cudaMemset(device, 0, count * sizeof(T)));
  return device;
}

/// `call` returns a library's status, which is 0 for success.
template <typename Call>
void require(Call call) {
  if (const int status = static_cast<int>(call()); status != 0) {
    fprintf(stderr, "the library failed with status %d\n", status);
    exit(1);
  }
}

/// The first call is not timed, since a library loads its kernels then.
template <typename Call>
void timeCalls(const Options &options, Call call) {
  require(call);
  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    require(call);
    watch.stop();
  }
  watch.print();
}

/// For CUB: `call` takes scratch memory and its size. Given none, it only says how much it needs.
template <typename Call>
void timeCallsWithScratch(const Options &options, Call call) {
  size_t bytes = 0;
  require([&] { return call(nullptr, bytes); });
  char *scratch = allocate<char>(bytes);
  timeCalls(options, [&] { return call(scratch, bytes); });
}
