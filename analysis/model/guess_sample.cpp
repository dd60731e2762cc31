#include "analysis/model/guess_sample.h"

#include "analysis/model/conflicts.h"
#include "analysis/model/domain.h"
#include "analysis/model/parameter_roles.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace warpsmith::model {
namespace {

using namespace ir;

constexpr int64_t kSmallestSide = 64;
constexpr int64_t kLargestSide = int64_t{1} << 24;
/// Sizes double until the launch has this many threads, elements in one buffer, or accesses in all.
/// The first is a square and a cube, so that a flat launch is guessed to match one over an image or a volume.
constexpr double kEnoughThreads = 0x1p24;
constexpr double kEnoughElements = 0x1p25;
constexpr double kEnoughAccesses = 0x1p32;
constexpr uint64_t kBufferSpacing = uint64_t{1} << 40;
constexpr uint32_t kMaxGridHeight = 65535;

int64_t power(int64_t side, int exponent) {
  return static_cast<int64_t>(std::min(0x1p30, std::pow(static_cast<double>(side), exponent)));
}

std::array<uint32_t, 3> guessBlock(const Kernel &kernel, const ParameterRoles &roles,
                                   const std::array<std::optional<uint32_t>, 3> &known) {
  constexpr std::array<uint32_t, 4> kSideByAxes{1, 256, 16, 8};
  const uint32_t limit = kernel.maxThreadsPerBlock > 0 ? kernel.maxThreadsPerBlock : 1024;
  std::array<uint32_t, 3> block{};
  for (int axis = 0; axis < 3; ++axis) {
    const uint32_t implied = roles.impliedBlock.at(axis);
    const uint32_t usual = roles.threadAxes >> axis & 1 ? kSideByAxes.at(std::popcount(roles.threadAxes)) : 1;
    block.at(axis) = std::max(1U, known.at(axis).value_or(implied > 0 ? implied : usual));
  }
  for (int axis = 2; axis >= 0; --axis)
    while (!known.at(axis) && block.at(axis) > 1 && uint64_t{block[0]} * block[1] * block[2] > limit)
      block.at(axis) /= 2;
  return block;
}

class Guesser {
public:
  Guesser(const Kernel &kernel, const std::array<std::optional<uint32_t>, 3> &block,
          const std::map<int, Scalar> &arguments)
      : tracer_(kernel), roles_(findParameterRoles(kernel)) {
    sample_.block = guessBlock(kernel, roles_, block);
    for (const Var &parameter : kernel.parameters) {
      const auto known = arguments.find(parameter->argument);
      if (parameter->storage == Storage::Parameter && known != arguments.end() && parameter->byteOffset == 0 &&
          known->second.type == parameter->type) {
        sample_.values[parameter] = known->second;
      } else {
        sample_.guessed.insert(parameter);
        sample_.values[parameter] = placeholder(parameter);
      }
    }
  }

  Sample guess() {
    grow();
    if (accessesInMiddle() == 0 && changeOneRole()) grow();
    widenStrides();
    shrinkToFixedRows();
    sizeDynamicSharedMemory();
    return sample_;
  }

private:
  Scalar placeholder(const Var &parameter) {
    if (const Type type = parameter->type; parameter->storage != Storage::Buffer)
      return isFloat(type) ? Scalar::ofFloat(type, 1.5) : Scalar::ofInteger(type, 1);
    // A guessed radius or offset may reach back before the pointer, so leave room on both sides.
    const uint64_t address = (sample_.allocations.size() + 1) * kBufferSpacing;
    sample_.allocations.push_back({address - kBufferSpacing / 4, kBufferSpacing / 2});
    return Scalar::ofInteger(Type::U64, static_cast<int64_t>(address));
  }

  /// Known extents included, and rounded up.
  int64_t widestExtent() const {
    int64_t widest = side_;
    for (const auto &[parameter, role] : roles_.roles)
      if (role == Role::Extent && !sample_.guessed.contains(parameter))
        widest = std::max(widest, std::min(sample_.values.at(parameter).bits, kLargestSide));
    return (widest + kSmallestSide - 1) / kSmallestSide * kSmallestSide;
  }

  int64_t valueFor(Role role) const {
    switch (role) {
    case Role::Extent: return side_;
    case Role::Total: return power(side_, std::max(2, roles_.rank));
    case Role::Stride: return widestExtent() * strideFactor_;
    case Role::Slice: return power(widestExtent(), 2) * strideFactor_;
    case Role::Length: return std::min<int64_t>(side_, 256);
    case Role::Window: return 3;
    case Role::Offset: return 1;
    default: return 2;
    }
  }

  void resize(int64_t side) {
    side_ = side;
    for (const auto &[parameter, role] : roles_.roles) {
      if (!sample_.guessed.contains(parameter)) continue;
      const int64_t largest = int64_t{1} << std::min(30, 8 * sizeOf(parameter->type) - 2);
      sample_.values[parameter] = Scalar::ofInteger(parameter->type, std::min(valueFor(role), largest));
    }
    const int axes = std::popcount(roles_.threadAxes | roles_.blockAxes);
    for (int axis = 0; axis < 3; ++axis) {
      // What the grid is if no guard says otherwise.
      const int64_t tile = roles_.tiledAxes >> axis & 1 ? sample_.block.at(axis) : 1;
      const int64_t blocks = (power(side, axes == 1 ? roles_.rank : 1) + tile - 1) / tile;
      sample_.grid.at(axis) = roles_.blockAxes >> axis & 1 ? std::min<int64_t>(blocks, blockLimit(axis, axes)) : 1;
    }
    const Point inside = findDomain(tracer_, sample_).centre;
    for (int axis = 0; axis < 3; ++axis)
      if (roles_.blockAxes >> axis & 1)
        sample_.grid.at(axis) = coveringBlocks(axis, axes, inside).value_or(sample_.grid.at(axis));
  }

  /// A thread that takes many elements multiplies its index, which then wraps around before the limit.
  std::optional<uint32_t> coveringBlocks(int axis, int axes, const Point &inside) const {
    const uint32_t limit = blockLimit(axis, axes);
    const auto near = axes == 1 ? blocksToCover(tracer_, sample_, axis, inside, limit / 16) : std::nullopt;
    return near ? near : blocksToCover(tracer_, sample_, axis, inside, limit);
  }

  bool overlaps() const {
    return extentOf(sample_)[1] > 1 && rowsOverlap(tracer_, sample_, findDomain(tracer_, sample_));
  }

  void grow() {
    resize(kSmallestSide);
    while (side_ < kLargestSide && !isLargeEnough()) {
      const bool overlapped = overlaps();
      resize(2 * side_);
      // The rows have outgrown a stride that the source fixes.
      if (!overlapped && overlaps()) return resize(side_ / 2);
    }
  }

  /// Far enough to pass any extent, and near enough that a flat index does not overflow.
  uint32_t blockLimit(int axis, int axes) const {
    const int64_t threads = axes == 1 ? int64_t{1} << 29 : int64_t{1} << 17;
    return std::min<int64_t>(threads / sample_.block.at(axis), axis == 0 ? INT32_MAX : kMaxGridHeight);
  }

  double accessesInMiddle() const {
    const Point extent = extentOf(sample_);
    const Point first{extent[0] / 2 - extent[0] / 2 % sample_.block[0], extent[1] / 2, extent[2] / 2};
    return globalAccesses(tracer_, sample_, first) +
           globalAccesses(tracer_, sample_, {extent[0] * 9 / 16, extent[1] / 2, extent[2] / 2});
  }

  /// `i >= start` looks just like `i >= count`. Only running the kernel tells which must be small and which large.
  bool changeOneRole() {
    for (auto &[parameter, role] : roles_.roles) {
      if (!sample_.guessed.contains(parameter)) continue;
      const Role before = std::exchange(role, isSize(role) ? Role::Offset : Role::Length);
      resize(side_);
      if (accessesInMiddle() > 0 && extentOf(sample_)[0] >= side_ / 2) return true;
      role = before;
      resize(side_);
    }
    return false;
  }

  bool isLargeEnough() const {
    const Point extent = extentOf(sample_);
    const double threads = static_cast<double>(extent[0]) * static_cast<double>(extent[1] * extent[2]);
    double accesses = 0, elements = 0;
    for (const Access &access : tracer_.run(sample_, {extent[0] / 2, extent[1] / 2, extent[2] / 2}).accesses) {
      if (!isGlobal(access.variable())) continue;
      accesses += access.weight;
      if (access.index <= Knowledge::Known)
        elements = std::max(elements, 2 * static_cast<double>(access.offset) / access.bytes);
    }
    return threads >= kEnoughThreads || elements >= kEnoughElements || threads * accesses >= kEnoughAccesses;
  }

  /// A stride may count bytes or channels where the extent counts pixels, and then rows overlap unless it is larger.
  void widenStrides() {
    const bool hasStride = std::ranges::any_of(roles_.roles, [&](const auto &entry) {
      return entry.second == Role::Stride && sample_.guessed.contains(entry.first);
    });
    if (!hasStride) return;
    for (const int64_t factor : {4, 16, 1}) {
      if (!overlaps()) return;
      strideFactor_ = factor;
      resize(side_);
    }
  }

  /// Where each thread walks a row of a length that the source fixes, a larger guess makes threads collide.
  void shrinkToFixedRows() {
    const auto collides = [&] { return findConflict(tracer_, sample_, findDomain(tracer_, sample_), {}).has_value(); };
    // A race of its own may need two blocks to show.
    const int64_t largest = side_, smallest = 2 * int64_t{sample_.block[0]};
    if (largest <= smallest || extentOf(sample_)[1] > 1 || !collides()) return;
    resize(smallest);
    if (collides()) return resize(largest);
    for (resize(largest / 2); side_ > smallest && collides();) resize(std::max(side_ / 2, smallest));
  }

  void sizeDynamicSharedMemory() {
    constexpr int64_t kMostShared = int64_t{48} * 1024;
    for (const Point &thread : findDomain(tracer_, sample_).landmarks)
      for (const Access &access : tracer_.run(sample_, thread).accesses)
        if (access.variable()->storage == Storage::Shared && access.variable()->count == 0 && access.offset >= 0)
          sample_.sharedBytes =
              std::max<uint64_t>(sample_.sharedBytes, std::min(access.offset, kMostShared - 16) + access.bytes);
  }

  Tracer tracer_;
  ParameterRoles roles_;
  Sample sample_;
  /// The value of every extent.
  int64_t side_ = 0;
  int64_t strideFactor_ = 1;
};

} // namespace

Sample guessSample(const Kernel &kernel, const std::array<std::optional<uint32_t>, 3> &block,
                   const std::map<int, Scalar> &arguments) {
  Sample sample = Guesser(kernel, block, arguments).guess();
  sample.isBlockGuessed = std::ranges::count(block, std::optional<uint32_t>()) > 0;
  return sample;
}

} // namespace warpsmith::model
