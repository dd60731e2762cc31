#include "analysis/model/resize.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;
using Sizes = std::map<int64_t, int64_t>;

/// Anything smaller is more likely a count of channels or the like than a size.
constexpr int64_t kSmallestSize = 16;
/// The numbers of bytes or channels in an element that a stride or a total may count.
constexpr std::array<int64_t, 7> kElementSizes{1, 2, 3, 4, 8, 12, 16};

bool isStride(Role role) { return role == Role::Stride || role == Role::Slice; }

/// If `value` is an element size times `factors` of the old sizes, the same product of the new ones.
std::optional<int64_t> followProduct(int64_t value, const Sizes &sizes, int factors) {
  if (factors == 0) return std::ranges::count(kElementSizes, value) > 0 ? std::optional(value) : std::nullopt;
  for (const auto &[before, after] : sizes)
    if (value % before == 0)
      if (const auto rest = followProduct(value / before, sizes, factors - 1)) return *rest * after;
  return std::nullopt;
}

std::optional<int64_t> followProduct(int64_t value, const Sizes &sizes) {
  const auto ofTwo = followProduct(value, sizes, 2);
  return ofTwo ? ofTwo : followProduct(value, sizes, 3);
}

/// A stride follows the extent that it fits most tightly, and keeps its padding.
std::optional<int64_t> followExtent(int64_t stride, const Sizes &sizes) {
  std::optional<int64_t> result;
  int64_t leastPadding = INT64_MAX;
  for (const int64_t element : kElementSizes) {
    for (const auto &[before, after] : sizes) {
      if (before > stride / element || stride - element * before >= leastPadding) continue;
      leastPadding = stride - element * before;
      result = element * after + leastPadding;
    }
  }
  return result;
}

} // namespace

Resizer::Resizer(const Tracer &tracer, const Sample &sample, const Domain &domain)
    : tracer_(tracer), sample_(sample), domain_(domain) {
  std::map<int64_t, bool> onlyStride;
  for (const auto &[parameter, role] : findParameterRoles(tracer.kernel()).roles) {
    const auto value = sample.values.find(parameter);
    if (!isSize(role) || value == sample.values.end() || value->second.bits < kSmallestSize) continue;
    sizes_[parameter] = role;
    onlyStride.try_emplace(value->second.bits, true).first->second &= isStride(role);
  }
  Sizes smaller;
  for (const auto &[value, stride] : onlyStride) {
    const bool follows = followProduct(value, smaller) || (stride && followExtent(value, smaller));
    if (!follows) independent_.push_back(value);
    smaller[value] = value;
  }
}

Sample Resizer::resize(const Rule &rule, bool keepStrides) const {
  std::set<int64_t> values;
  for (const auto &[parameter, role] : sizes_) values.insert(sample_.values.at(parameter).bits);
  Sizes sizes;
  for (const int64_t value : values) {
    int64_t changed = value;
    if (const auto found = std::ranges::find(independent_, value); found != independent_.end())
      changed = rule(value, static_cast<int>(independent_.end() - found) - 1);
    else
      changed = followProduct(value, sizes).value_or(followExtent(value, sizes).value_or(value));
    sizes[value] = std::clamp<int64_t>(changed, 1, value);
  }
  Sample resized = sample_;
  for (const auto &[parameter, role] : sizes_)
    if (!keepStrides || !isStride(role)) resized.values[parameter].bits = sizes.at(sample_.values.at(parameter).bits);
  for (int axis = 0; axis < 3; ++axis)
    if (sample_.grid.at(axis) > 1) resized.grid.at(axis) = blocksFor(resized, axis, sizes, rule);
  return resized;
}

uint32_t Resizer::blocksFor(const Sample &resized, int axis, const Sizes &sizes, const Rule &rule) const {
  const uint32_t blocks = sample_.grid.at(axis);
  const int64_t block = sample_.block.at(axis);
  // The first working thread still works at a smaller size, if any does.
  if (const auto cover = blocksToCover(tracer_, resized, axis, domain_.first, blocks + 1))
    return std::min(*cover, blocks);

  // No guard takes hold, so the grid itself is the extent: of a size, of their product, or of nothing named.
  const auto inBlocks = [&](int64_t threads) { return std::clamp<int64_t>((threads + block - 1) / block, 1, blocks); };
  for (const auto &[before, after] : sizes)
    if (std::abs(before - blocks * block) < block) return inBlocks(after);
  if (const auto size = sizes.find(blocks); size != sizes.end()) return size->second;
  if (const auto product = followProduct(blocks * block, sizes)) return inBlocks(*product);
  const bool guarded = blocksToCover(tracer_, sample_, axis, domain_.centre, blocks + 1).has_value();
  if (guarded) return 1;
  return sizes.empty() ? inBlocks(rule(blocks * block, axis)) : blocks;
}

} // namespace warpsmith::model
