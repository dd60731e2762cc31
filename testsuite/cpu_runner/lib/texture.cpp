// Texture objects, with the alignments that a device asks for.
#include "testsuite/cpu_runner/lib/common.h"

#include "testsuite/cpu_runner/include/cpu_textures.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace cpu_runner {
namespace {

constexpr uintptr_t kTextureAlignment = 512;
constexpr size_t kPitchAlignment = 32;

/// An object is its position here, plus one.
std::vector<cudaResourceDesc> resources;

const cudaResourceDesc &resourceOf(cudaTextureObject_t texture, cudaResourceType type, size_t bytes) {
  if (texture - 1 >= resources.size() || resources[texture - 1].resType != type)
    fail("a fetch does not suit its texture");
  const cudaResourceDesc &resource = resources[texture - 1];
  if (static_cast<size_t>(resource.res.linear.desc.x) != 8 * bytes) fail("a fetch has another type than its texture");
  return resource;
}

size_t clamped(float coordinate, size_t extent) {
  return static_cast<size_t>(std::clamp<double>(std::floor(coordinate), 0, static_cast<double>(extent - 1)));
}

} // namespace

const void *linearTexel(cudaTextureObject_t texture, size_t bytes, int index) {
  const auto &linear = resourceOf(texture, cudaResourceTypeLinear, bytes).res.linear;
  const bool isInside = index >= 0 && (index + size_t{1}) * bytes <= linear.sizeInBytes;
  return isInside ? static_cast<const char *>(linear.devPtr) + index * bytes : nullptr;
}

const void *pitchedTexel(cudaTextureObject_t texture, size_t bytes, float x, float y) {
  const auto &image = resourceOf(texture, cudaResourceTypePitch2D, bytes).res.pitch2D;
  return static_cast<const char *>(image.devPtr) + clamped(y, image.height) * image.pitchInBytes +
         clamped(x, image.width) * bytes;
}

} // namespace cpu_runner

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode * /*mode*/) { return cudaSuccess; }

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource,
                                    const cudaTextureDesc *sampling, const cudaResourceViewDesc * /*view*/) {
  using namespace cpu_runner;
  const bool isPitched = resource->resType == cudaResourceTypePitch2D;
  const bool clamps =
      sampling->addressMode[0] == cudaAddressModeClamp && sampling->addressMode[1] == cudaAddressModeClamp;
  if (isPitched ? !clamps : resource->resType != cudaResourceTypeLinear) fail("this kind of texture is not supported");
  if (reinterpret_cast<uintptr_t>(resource->res.linear.devPtr) % kTextureAlignment != 0 ||
      (isPitched && resource->res.pitch2D.pitchInBytes % kPitchAlignment != 0))
    return report(cudaErrorInvalidValue);
  resources.push_back(*resource);
  *texture = resources.size();
  return cudaSuccess;
}
