#include "runtime/inject/store.h"

#include "runtime/capture/injection.h"
#include "runtime/driver/driver.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <fstream>

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

bool allZero(std::string_view bytes) {
  return bytes.front() == 0 && bytes.substr(1) == bytes.substr(0, bytes.size() - 1);
}

} // namespace

void Store::forEachChunk(const Allocation &allocation,
                         const std::function<void(std::uint64_t, std::string_view)> &visit) {
  chunk_.resize(size_t{4} << 20);
  for (std::uint64_t at = 0; at < allocation.size; at += chunk_.size()) {
    const size_t size = std::min<std::uint64_t>(chunk_.size(), allocation.size - at);
    check(cuMemcpyDtoH(chunk_.data(), allocation.address + at, size), "read device memory");
    visit(at, {chunk_.data(), size});
  }
}

void Store::write(const Allocation &allocation, const fs::path &file) {
  const fs::path partial = folder_ / "partial";
  std::ofstream stream(partial, std::ios::binary);
  // Fresh buffers are mostly zeros, which a sparse file holds for nothing.
  forEachChunk(allocation, [&](std::uint64_t at, std::string_view bytes) {
    if (!allZero(bytes)) stream.seekp(static_cast<std::streamoff>(at)) << bytes;
  });
  stream.close();
  if (!stream) {
    fs::remove(partial);
    throw Error("there is no room on the disk for its memory");
  }
  fs::resize_file(partial, allocation.size);
  fs::rename(partial, file);
}

std::string Store::saveMemory(const Allocation &allocation) {
  // Reading twice is cheaper than writing what is already there. A collision would only swap one input for another.
  size_t hash = 0;
  forEachChunk(allocation, [&](std::uint64_t, std::string_view bytes) {
    hash = hash * 0x9e3779b97f4a7c15 + (allZero(bytes) ? 0 : std::hash<std::string_view>{}(bytes));
  });
  std::string name = concat(injection::memoryPrefix, allocation.size, "-", std::hex, hash, injection::memorySuffix);
  if (fs::exists(folder_ / name)) return name;
  if (allocation.size > bytesLeft_) throw Error("its memory is beyond the capture's size limit");
  write(allocation, folder_ / name);
  bytesLeft_ -= allocation.size;
  return name;
}

std::string Store::saveModule(std::string_view image) const {
  std::string name =
      concat(injection::modulePrefix, std::hex, std::hash<std::string_view>{}(image), injection::moduleSuffix);
  if (!fs::exists(folder_ / name)) writeFileAtomically(folder_ / name, image);
  return name;
}

} // namespace warpsmith::runtime
