#include "runtime/inject/textures.h"

#include "runtime/driver/driver.h"
#include "runtime/inject/pointers.h"
#include "support/error.h"

#include <set>

namespace warpsmith::runtime {
namespace {

template <typename Record>
std::vector<std::uint8_t> bytesOf(const Record &record) {
  const auto *bytes = reinterpret_cast<const std::uint8_t *>(&record);
  return {bytes, bytes + sizeof record};
}

void copyArray(CUarray array, CapturedTexture &texture, Textures::Copies &copies) {
  CUDA_ARRAY3D_DESCRIPTOR shape{.Format = CU_AD_FORMAT_FLOAT};
  check(cuArray3DGetDescriptor(&shape, array), "describe a CUDA array");
  CUDA_MEMCPY3D copy = copyOfWhole(shape);
  check(cuMemAlloc(&copy.dstDevice, copy.WidthInBytes * copy.Height * copy.Depth), "copy a CUDA array");
  copies.emplace_back(new CUdeviceptr(copy.dstDevice), [](const CUdeviceptr *memory) {
    cuMemFree(*memory);
    delete memory;
  });
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array;
  check(cuMemcpy3D(&copy), "copy a CUDA array");
  texture.address = copy.dstDevice;
  texture.array = bytesOf(shape);
}

} // namespace

void Textures::created(std::uint64_t handle, const CUDA_RESOURCE_DESC &resource, const CUDA_TEXTURE_DESC *sampling) {
  live_[handle] = {resource, sampling != nullptr ? std::optional(*sampling) : std::nullopt};
}

Textures::Copies Textures::addUsed(CapturedLaunch &launch, const std::vector<Allocation> &variables) const {
  if (live_.empty()) return {};
  std::set<std::uint64_t> words;
  for (const Argument &argument : launch.arguments)
    for (std::uint32_t at = 0; at + sizeof(CUtexObject) <= argument.bytes.size(); at += sizeof(CUtexObject))
      words.insert(argument.addressAt(at));
  for (const Allocation &variable : variables)
    for (const std::uint64_t word : wordsAt(variable.address, variable.size)) words.insert(word);

  Copies copies;
  for (const auto &[handle, description] : live_) {
    if (!words.contains(handle)) continue;
    const CUDA_RESOURCE_DESC &resource = description.resource;
    if (!description.sampling || resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
      throw Error("it is passed a surface, or a texture with mipmaps or a view");
    CapturedTexture texture{
        handle, resource.resType == CU_RESOURCE_TYPE_LINEAR ? resource.res.linear.devPtr : resource.res.pitch2D.devPtr,
        bytesOf(resource), bytesOf(*description.sampling)};
    if (resource.resType == CU_RESOURCE_TYPE_ARRAY) copyArray(resource.res.array.hArray, texture, copies);
    // A number may equal the handle of a texture whose memory is long gone.
    if (addAllocationAt(launch, texture.address)) launch.textures.push_back(std::move(texture));
  }
  return copies;
}

} // namespace warpsmith::runtime
