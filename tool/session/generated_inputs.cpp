#include "tool/session/generated_inputs.h"

#include "analysis/model/buffer_roles.h"
#include "analysis/model/domain.h"
#include "support/text.h"
#include "tool/measure/launches.h"

#include <algorithm>
#include <fstream>
#include <random>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBufferSpacing = uint64_t{1} << 40;
constexpr int64_t kBufferAlignment = 256;
/// As for a capture.
constexpr uint64_t kMostBytes = uint64_t{8} << 30;
/// For a buffer that is indexed by data, unless another is larger.
constexpr int64_t kGatheredBytes = 1 << 20;

ir::VarMap<model::Span> footprintsOf(const ir::Kernel &kernel, const DescribedLaunch &launch) {
  const model::Tracer tracer(kernel);
  ir::VarMap<model::Span> spans;
  ir::VarSet gathered;
  int64_t largest = kGatheredBytes;
  for (const model::Point &thread : model::findDomain(tracer, launch.sample).landmarks) {
    for (const model::Access &access : tracer.run(launch.sample, thread).accesses) {
      if (access.variable()->storage != ir::Storage::Buffer) continue;
      const ir::Var &buffer =
          launch.aliases.contains(access.variable()) ? launch.aliases.at(access.variable()) : access.variable();
      if (access.index > model::Knowledge::Known)
        gathered.insert(buffer);
      else
        spans[buffer].include(access);
    }
  }
  for (const auto &[buffer, span] : spans) largest = std::max(largest, span.end);
  for (const ir::Var &buffer : gathered) spans[buffer].end = largest;
  return spans;
}

/// Floats in [0, 1) and integers below 256, like an image's. What decides addresses is zero, the one safe index.
void fill(const fs::path &file, uint64_t bytes, const model::BufferRole &role) {
  std::ofstream stream(file, std::ios::binary);
  const bool indexesSafely = !role.feedsAddresses || role.element == ir::Type::U8;
  std::minstd_rand random(bytes + role.variable->argument + 2);
  const auto size = static_cast<size_t>(ir::sizeOf(role.element));
  std::string chunk;
  for (uint64_t done = 0; role.read && indexesSafely && done < bytes; done += chunk.size()) {
    chunk.clear();
    while (chunk.size() < std::min<uint64_t>(bytes - done, 1 << 20)) {
      const auto draw = static_cast<int64_t>(random() % 65536);
      const ir::Scalar value = ir::isFloat(role.element)
                                   ? ir::Scalar::ofFloat(role.element, static_cast<double>(draw) / 65536)
                                   : ir::Scalar::ofInteger(role.element, draw % 256);
      chunk.append(reinterpret_cast<const char *>(&value.bits), size);
    }
    stream << chunk;
  }
  stream.close();
  if (!stream) throw Error(concat("cannot write the generated input '", file.string(), "'"));
  fs::resize_file(file, bytes);
}

} // namespace

runtime::CapturedLaunch withGeneratedInputs(DescribedLaunch described, const fs::path &folder) {
  const auto &kernel = std::get<ir::Kernel>(described.kernel->lifted);
  ir::Sample &sample = described.sample;
  for (const ir::Var &buffer : kernel.parameters)
    if (ir::isMemory(buffer))
      sample.values[buffer] =
          ir::Scalar::ofInteger(ir::Type::U64, static_cast<int64_t>((sample.values.size() + 1) * kBufferSpacing));
  for (const auto &[buffer, other] : described.aliases) sample.values[buffer] = sample.values.at(other);
  ir::VarMap<model::Span> spans = footprintsOf(kernel, described);

  runtime::CapturedLaunch launch{sample.grid, sample.block, static_cast<uint32_t>(sample.sharedBytes)};
  for (const frontend::Parameter &parameter : described.kernel->declaration.parameters)
    launch.arguments.push_back({.bytes = std::vector<uint8_t>(parameter.bytes)});
  const std::vector<model::BufferRole> roles = model::bufferRoles(kernel);
  uint64_t total = 0;
  for (model::BufferRole role : roles) {
    const ir::Var &memory = role.variable;
    if (memory->storage == ir::Storage::Buffer)
      launch.arguments.at(memory->argument).pointers.push_back(memory->byteOffset);
    if (described.aliases.contains(memory)) continue;
    runtime::Allocation allocation{kBufferSpacing / 2 + launch.allocations.size() * kMostBytes,
                                   static_cast<uint64_t>(memory->count * ir::sizeOf(memory->type)), "", memory->symbol};
    if (memory->storage == ir::Storage::Buffer) {
      const model::Span &span = spans[memory];
      const int64_t before =
          (kBufferAlignment - 1 - std::min<int64_t>(span.begin, 0)) / kBufferAlignment * kBufferAlignment;
      const uint64_t after =
          described.bytes.contains(memory) ? described.bytes.at(memory) : std::max<int64_t>(span.end, kBufferAlignment);
      allocation = {static_cast<uint64_t>(sample.values.at(memory).bits - before),
                    before + std::min(after, kMostBytes + 1)};
    }
    if ((total += allocation.size) > kMostBytes)
      throw Error(concat("--launch for '", kernel.name, "' needs more than ", kMostBytes >> 30, " GiB, with '",
                         memory->name, "'"),
                  kernel.location);
    for (const model::BufferRole &other : roles) {
      if (!described.aliases.contains(other.variable) || described.aliases.at(other.variable) != memory) continue;
      role.read |= other.read;
      role.feedsAddresses |= other.feedsAddresses;
    }
    if (!folder.empty()) {
      allocation.contents = concat("input-", std::distance(fs::directory_iterator(folder), {}));
      fill(folder / allocation.contents, allocation.size, role);
    }
    launch.allocations.push_back(allocation);
  }
  launch.arguments = launchOf({}, launch, sample).arguments;
  return launch;
}

} // namespace warpsmith::tool
