#include "runtime/worker/texture.h"

#include "support/error.h"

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

} // namespace

TextureObject makeTexture(const Texture &texture, CUdeviceptr memory, std::uint64_t bytes) {
  CUDA_RESOURCE_DESC resource{};
  const CUarray_format format = formatOf(texture.element);
  resource.resType = texture.pitchBytes != 0 ? CU_RESOURCE_TYPE_PITCH2D : CU_RESOURCE_TYPE_LINEAR;
  if (texture.pitchBytes != 0)
    resource.res.pitch2D = {memory, format, 1, texture.width, texture.height, texture.pitchBytes};
  else
    resource.res.linear = {memory, format, 1, bytes};
  CUDA_TEXTURE_DESC sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = CU_TR_ADDRESS_MODE_CLAMP;
  sampling.flags = CU_TRSF_READ_AS_INTEGER;
  CUtexObject object = 0;
  check(cuTexObjectCreate(&object, &resource, &sampling, nullptr), "make a texture");
  return {new CUtexObject(object), [](const CUtexObject *made) {
            cuTexObjectDestroy(*made);
            delete made;
          }};
}

} // namespace warpsmith::runtime
