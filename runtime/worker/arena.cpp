#include "runtime/worker/arena.h"

#include "support/text.h"

#include <cstring>
#include <fstream>

namespace warpsmith::runtime {
namespace {

/// Makes floats and doubles that are large, finite and unlike any result.
constexpr std::uint8_t poison = 0xcd;

} // namespace

Arena::Arena(const Gpu &gpu, const LoadRequest &request)
    : gpu_(gpu), layout_(request.allocations), pristine_(layout_.size()), working_(layout_.size()),
      mismatches_(layout_.regions().size() * sizeof(Mismatch)) {
  for (const Region &region : layout_.regions()) {
    if (region.isGuard) {
      // Not one pattern for all, or a copy that overran both its buffers would leave no trace.
      gpu_.scramble(pristine_.address() + region.offset, region.size, Element::U8, false, mix(~region.offset));
    } else if (region.size > 0) {
      read(region, request.folder / layout_.allocationOf(region).contents);
    }
  }
  gpu_.finish();
  for (const CapturedTexture &texture : request.textures) {
    const std::uint64_t offset = layout_.offsetOf(texture.address);
    textures_.push_back(remakeTexture(texture, (texture.array.empty() ? working_ : pristine_).address() + offset));
  }
}

void Arena::read(const Region &region, const std::filesystem::path &file) const {
  const auto start = static_cast<std::uint64_t>(layout_.startInAllocation(region));
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(start));
  std::vector<char> chunk(std::min<std::uint64_t>(region.size, 4 << 20));
  for (std::uint64_t at = 0; at < region.size; at += chunk.size()) {
    const std::uint64_t size = std::min<std::uint64_t>(chunk.size(), region.size - at);
    if (!stream.read(chunk.data(), static_cast<std::streamsize>(size)))
      throw Error(concat("cannot read ", region.size, " bytes from '", file.string(), "'"));
    for (const std::uint64_t slot : layout_.allocationOf(region).pointers) {
      std::uint64_t pointer = 0;
      if (slot < start + at || slot + sizeof pointer > start + at + size) continue;
      std::memcpy(&pointer, &chunk[slot - start - at], sizeof pointer);
      pointer = working_.address() + layout_.offsetOf(pointer);
      std::memcpy(&chunk[slot - start - at], &pointer, sizeof pointer);
    }
    gpu_.upload(pristine_.address() + region.offset + at, chunk.data(), size);
  }
}

void Arena::restore(const Region &region) const {
  gpu_.copy(working_.address() + region.offset, pristine_.address() + region.offset, region.size);
}

void Arena::prepare(const DeviceBuffer &buffer, Data data, const std::vector<BufferUse> &uses) const {
  gpu_.copy(buffer.address(), pristine_.address(), layout_.size());
  for (size_t index = 0; index < uses.size(); ++index) {
    const Region &region = layout_.regions()[index];
    const CUdeviceptr address = buffer.address() + region.offset;
    if (uses[index].writeOnly)
      gpu_.fill(address, region.size, poison);
    else if (uses[index].scramble && data != Data::Captured)
      gpu_.scramble(address, region.size, uses[index].element, data == Data::Special, mix(index));
  }
}

std::vector<Mismatch> Arena::compare(const DeviceBuffer &other, const std::vector<BufferUse> &uses) const {
  std::vector<Mismatch> mismatches(uses.size());
  const size_t bytes = mismatches.size() * sizeof(Mismatch);
  gpu_.upload(mismatches_.address(), mismatches.data(), bytes);
  for (size_t index = 0; index < uses.size(); ++index) {
    const Region &region = layout_.regions()[index];
    gpu_.compare(other, working_, region.offset, region.offset + region.size, uses[index].element,
                 mismatches_.address() + index * sizeof(Mismatch));
  }
  gpu_.download(mismatches.data(), mismatches_.address(), bytes);
  return mismatches;
}

} // namespace warpsmith::runtime
