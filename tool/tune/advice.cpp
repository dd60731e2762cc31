// The first cause that fits is the one that is named.
#include "tool/tune/advice.h"

#include "support/text.h"

namespace warpsmith::tool {

std::string adviceFor(const KernelReport &kernel, uint64_t blocks, const model::Device &device) {
  using enum model::Resource;
  const model::Resource resource = kernel.before.classification.resource;
  if (blocks < static_cast<uint64_t>(device.multiprocessors))
    return concat("share the work among more blocks: it has ", blocks, " for ", device.multiprocessors,
                  " multiprocessors");
  if (resource == Atomics) return "combine updates within a thread or a block before the atomic";
  if (resource == Fp64) return "use float where its precision is enough, also in literals and library calls";
  if (resource == Special) return "save divisions, roots and library calls, or allow --numerics fast";
  // Near its floor, the cache already makes up for the layout.
  constexpr double kNearFloor = 0.75;
  const std::optional<model::Roofline> &roofline = kernel.before.classification.roofline;
  const bool isNearFloor =
      roofline && kernel.times && roofline->floorMilliseconds >= kNearFloor * kernel.times->beforeMs;
  if (!kernel.uncoalesced.empty() && !isNearFloor && kernel.before.classification.bound != model::Bound::Compute)
    return concat("lay out ", kernel.uncoalesced.front().buffer, " so that neighbouring threads touch neighbouring ",
                  "elements (", kernel.uncoalesced.front().location.text(), ")");
  if (kernel.before.spillBytes.value_or(0) > 0)
    return "keep fewer values alive at once, or raise its limit on registers: some spill to memory";
  if (resource == Dram || (resource == L2 && isNearFloor))
    return "move fewer bytes: use narrower types, or join it with the kernel before or after it";
  if (resource == L2) return "sort or group its inputs, so that neighbouring threads look up elements close together";
  if (resource == L1 || resource == LoadStore) return "load less often, by using each value for several results";
  if (resource != None) return "do less arithmetic for each result: its instructions keep the GPU busy";
  constexpr double kShortLaunchMs = 0.01;
  if (kernel.times && kernel.times->beforeMs < kShortLaunchMs)
    return "give each launch more work, such as several inputs at once: it ends before the GPU is up to speed";
  return "give each thread steps that do not wait for each other: the GPU mostly idles";
}

} // namespace warpsmith::tool
