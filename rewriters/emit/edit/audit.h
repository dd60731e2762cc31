// Code for the top of a program that is built to be compared with another as a whole. If the environment names
// a file, the program appends a digest of all that it downloads: a line for each cudaMemcpy, at the end of its loop if
// that is edited. A line "spent" follows each, with the nanoseconds that the digest took.
#pragma once

namespace warpsmith::rewrite {

inline constexpr const char *kAuditVariable = "WARPSMITH_AUDIT";
/// A template around the pipeline's class, and a class in its stead that copies as the original does.
inline constexpr const char *kAuditedCopies = "warpsmith_audited", *kBlockingCopies = "warpsmith_blocking";

inline constexpr const char *kAuditPrelude = R"(#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double warpsmith_now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static bool warpsmith_is_in_loop = false;

static void warpsmith_log(const void *data, size_t bytes) {
  const double start = warpsmith_now();
  const char *path = getenv("WARPSMITH_AUDIT");
  FILE *file = path ? fopen(path, "a") : NULL;
  if (!file) return;
  unsigned long long digest = 0;
  for (size_t at = 0; at < bytes; at += 8) {
    unsigned long long word = 0;
    if (bytes - at >= 8) __builtin_memcpy(&word, (const char *)data + at, 8);
    else __builtin_memcpy(&word, (const char *)data + at, bytes - at);
    digest = (digest ^ word) * 0x9e3779b97f4a7c15ull;
    digest ^= digest >> 32;
  }
  fprintf(file, "%zu %llx\nspent %lld\n", bytes, digest, (long long)((warpsmith_now() - start) * 1e6));
  fclose(file);
}

static cudaError_t warpsmith_copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpy(to, from, bytes, kind);
  if (status == cudaSuccess && kind == cudaMemcpyDeviceToHost && !warpsmith_is_in_loop) warpsmith_log(to, bytes);
  return status;
}
#define cudaMemcpy warpsmith_copy

struct warpsmith_blocking {
  cudaError_t copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) { return cudaMemcpy(to, from, bytes, kind); }
  cudaError_t passed(cudaError_t status = cudaSuccess) { return status; }
  void finish() {}
};

template <typename base>
struct warpsmith_audited : base {
  struct range { const void *data; size_t bytes; } *downloads = NULL;
  size_t count = 0;

  warpsmith_audited() { warpsmith_is_in_loop = true; }
  ~warpsmith_audited() { finish(); }
  cudaError_t copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    if (kind == cudaMemcpyDeviceToHost && getenv("WARPSMITH_AUDIT")) {
      downloads = (range *)realloc(downloads, ++count * sizeof(range));
      downloads[count - 1] = range{to, bytes};
    }
    return base::copy(to, from, bytes, kind);
  }
  void finish() {
    base::finish();
    for (size_t i = 0; i < count; ++i) warpsmith_log(downloads[i].data, downloads[i].bytes);
    free(downloads);
    downloads = NULL;
    count = 0;
    warpsmith_is_in_loop = false;
  }
};
)";

/// Which of its ways each loop takes, if it has so many.
inline constexpr const char *kWayVariable = "WARPSMITH_WAY";
/// A template around the queue's class, and a class in its stead for a loop that runs as it did.
inline constexpr const char *kTimedLoop = "warpsmith_timed", *kUnqueuedLoop = "warpsmith_unqueued";

/// It follows kAuditPrelude. Each run of a loop adds a line to the same file: "loop", its number, the nanoseconds
/// while the queue was resumed, and how many of those went into cudaMalloc.
inline constexpr const char *kLoopTrialPrelude = R"(#include <initializer_list>

static thread_local double warpsmith_allocating;

template <typename item_t>
static cudaError_t warpsmith_allocate(item_t place, size_t bytes) {
  warpsmith_allocating -= warpsmith_now();
  const cudaError_t status = cudaMalloc(place, bytes);
  warpsmith_allocating += warpsmith_now();
  return status;
}
#define cudaMalloc(...) warpsmith_allocate(__VA_ARGS__)

struct warpsmith_unqueued {
  void resume() {}
  void will_wait() {}
  void pause() {}
  void leave() {}
  void finish() {}
  void has_waited() {}
};

template <typename base>
struct warpsmith_timed : base {
  int number;
  bool is_running = false;
  double ms = 0, allocating = 0;

  static int way() { return getenv("WARPSMITH_WAY") ? atoi(getenv("WARPSMITH_WAY")) : 0; }

  explicit warpsmith_timed(int number) : number(number) {}
  template <typename runner_t, typename... more_t>
  warpsmith_timed(int number, runner_t first, more_t... more) : base(pick<runner_t>({first, more...})), number(number) {}
  ~warpsmith_timed() { leave(); }

  template <typename runner_t>
  static runner_t pick(std::initializer_list<runner_t> all) { return all.begin()[way() < (int)all.size() ? way() : 0]; }

  void lap(int sign) {
    cudaDeviceSynchronize();
    ms += sign * warpsmith_now();
    allocating += sign * warpsmith_allocating;
    is_running = sign < 0;
  }
  void resume() {
    if (!is_running) lap(-1);
    base::resume();
  }
  void pause() {
    base::pause();
    if (is_running) lap(1);
  }
  void finish() {
    if (!is_running) lap(-1);
    base::finish();
    leave();
  }
  void leave() {
    base::leave();
    if (is_running) lap(1);
    FILE *file = ms > 0 && getenv("WARPSMITH_AUDIT") ? fopen(getenv("WARPSMITH_AUDIT"), "a") : NULL;
    if (file) fprintf(file, "loop %d %lld %lld\n", number, (long long)(ms * 1e6), (long long)(allocating * 1e6)), fclose(file);
    ms = allocating = 0;
  }
};
)";

} // namespace warpsmith::rewrite
