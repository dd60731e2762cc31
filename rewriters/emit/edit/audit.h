// Code for the top of a program that is built to check the rewrites of transfers. If the environment names a file, the
// program appends a digest of all that it downloads: a line for each cudaMemcpy, at the end of its loop if that is
// edited.
#pragma once

namespace warpsmith::rewrite {

inline constexpr const char *kAuditVariable = "WARPSMITH_AUDIT";
/// A template around the pipeline's class, and a class in its stead that copies as the original does.
inline constexpr const char *kAuditedCopies = "warpsmith_audited", *kBlockingCopies = "warpsmith_blocking";

inline constexpr const char *kAuditPrelude = R"(#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

static bool warpsmith_is_in_loop = false;

static void warpsmith_log(const void *data, size_t bytes) {
  const char *path = getenv("WARPSMITH_AUDIT");
  FILE *file = path ? fopen(path, "a") : NULL;
  if (!file) return;
  unsigned long long digest = 14695981039346656037ull;
  for (size_t i = 0; i < bytes; ++i) digest = (digest ^ ((const unsigned char *)data)[i]) * 1099511628211ull;
  fprintf(file, "%zu %llx\n", bytes, digest);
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

} // namespace warpsmith::rewrite
