// Fetches from linear and pitched texture objects, with unnormalized coordinates and no filtering.
#pragma once

#include <cstddef>

namespace cpu_runner {

/// Null outside a linear texture, where a fetch gives zero.
const void *linearTexel(cudaTextureObject_t texture, size_t bytes, int index);
const void *pitchedTexel(cudaTextureObject_t texture, size_t bytes, float x, float y);

} // namespace cpu_runner

template <typename T>
T tex1Dfetch(cudaTextureObject_t texture, int index) {
  const void *texel = cpu_runner::linearTexel(texture, sizeof(T), index);
  return texel ? *static_cast<const T *>(texel) : T();
}

template <typename T>
T tex2D(cudaTextureObject_t texture, float x, float y) {
  return *static_cast<const T *>(cpu_runner::pitchedTexel(texture, sizeof(T), x, y));
}
