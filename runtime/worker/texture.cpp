#include "runtime/worker/texture.h"

#include "runtime/memory/values.h"
#include "support/error.h"
#include <cstring>

namespace warpsmith::runtime {
namespace {

CUarray_format formatOf(Element element) {
  switch (element) {
  case Element::I8: return CU_AD_FORMAT_SIGNED_INT8;
  case Element::U8: return CU_AD_FORMAT_UNSIGNED_INT8;
  case Element::I16: return CU_AD_FORMAT_SIGNED_INT16;
  case Element::U16: return CU_AD_FORMAT_UNSIGNED_INT16;
  case Element::I32: return CU_AD_FORMAT_SIGNED_INT32;
  case Element::U32: return CU_AD_FORMAT_UNSIGNED_INT32;
  case Element::F32: return CU_AD_FORMAT_FLOAT;
  default: throw Error("a texture cannot hold elements of this type");
  }
}

using Array = std::shared_ptr<CUarray_st>;

TextureObject create(const CUDA_RESOURCE_DESC &resource, const CUDA_TEXTURE_DESC &sampling, const Array &array = {}) {
  CUtexObject object = 0;
  check(cuTexObjectCreate(&object, &resource, &sampling, nullptr), "make a texture");
  return {new CUtexObject(object), [array](const CUtexObject *made) {
            cuTexObjectDestroy(*made);
            delete made;
          }};
}

template <typename Record>
Record recordFrom(const std::vector<std::uint8_t> &bytes) {
  Record record;
  std::memset(&record, 0, sizeof record);
  std::memcpy(&record, bytes.data(), std::min(bytes.size(), sizeof record));
  return record;
}

} // namespace

TextureObject remakeTexture(const CapturedTexture &texture, CUdeviceptr memory) {
  auto resource = recordFrom<CUDA_RESOURCE_DESC>(texture.resource);
  Array array;
  if (texture.array.empty()) {
    (resource.resType == CU_RESOURCE_TYPE_LINEAR ? resource.res.linear.devPtr : resource.res.pitch2D.devPtr) = memory;
  } else {
    const auto shape = recordFrom<CUDA_ARRAY3D_DESCRIPTOR>(texture.array);
    check(cuArray3DCreate(&resource.res.array.hArray, &shape), "make a CUDA array");
    array = {resource.res.array.hArray, cuArrayDestroy};
    CUDA_MEMCPY3D copy = copyOfWhole(shape);
    copy.srcDevice = memory;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array.get();
    check(cuMemcpy3D(&copy), "fill a CUDA array");
    check(cuCtxSynchronize(), "fill a CUDA array");
  }
  // Handles are small numbers, which the driver hands out in turn and takes back.
  constexpr size_t mostTries = 1 << 14;
  for (std::vector<TextureObject> held; held.size() < mostTries;)
    if (*held.emplace_back(create(resource, recordFrom<CUDA_TEXTURE_DESC>(texture.sampling), array)) == texture.handle)
      return held.back();
  throw Error("a texture cannot be given the handle that it had in the program");
}

TextureObject makeTexture(const Texture &texture, CUdeviceptr memory) {
  CUDA_RESOURCE_DESC resource{};
  const CUarray_format format = formatOf(texture.element);
  resource.resType = texture.pitchBytes != 0 ? CU_RESOURCE_TYPE_PITCH2D : CU_RESOURCE_TYPE_LINEAR;
  if (texture.pitchBytes != 0)
    resource.res.pitch2D = {memory, format, 1, texture.width, texture.height, texture.pitchBytes};
  else
    resource.res.linear = {memory, format, 1, texture.width * sizeOf(texture.element)};
  CUDA_TEXTURE_DESC sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = CU_TR_ADDRESS_MODE_CLAMP;
  sampling.flags = CU_TRSF_READ_AS_INTEGER;
  return create(resource, sampling);
}

} // namespace warpsmith::runtime
