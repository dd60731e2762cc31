#include "runtime/capture/ledger.h"

#include "support/text.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpsmith::runtime {
namespace {

/// Twice the threads, and eight times, on the same buffers.
constexpr double kOverLargest = 1.41, kOverSmallest = 2.82;

/// Threads that loop do more as their buffers grow, so it is the geometric mean of both.
double sizeOf(const CapturedLaunch &launch) {
  double threads = 1, bytes = 1;
  for (size_t axis = 0; axis < 3; ++axis) threads *= static_cast<double>(launch.grid[axis]) * launch.block[axis];
  for (const Allocation &allocation : launch.allocations) bytes += static_cast<double>(allocation.size);
  return std::sqrt(threads * bytes);
}

} // namespace

std::string keyOf(const CapturedLaunch &launch) {
  std::string key;
  for (size_t axis = 0; axis < 3; ++axis) key += concat(launch.grid[axis], " ", launch.block[axis], " ");
  key += concat(launch.sharedBytes, " ");
  for (const Argument &argument : launch.arguments) {
    std::string bytes(argument.bytes.begin(), argument.bytes.end());
    for (const std::uint32_t at : argument.pointers) bytes.replace(at, sizeof(std::uint64_t), "*pointer");
    key += bytes;
  }
  return key;
}

size_t Ledger::indexOf(const std::string &kernel) {
  const auto [entry, isNew] = indices_.try_emplace(kernel, kernels_.size());
  if (isNew) kernels_.push_back({.totals = {.name = kernel}});
  return entry->second;
}

bool Ledger::makeRoom(Kernel &kernel, const CapturedLaunch &launch, bool provisional) const {
  if (kernel.kept.size() < std::max(launchesPerKernel_, 1U)) return true;
  if (provisional) return false;
  const auto worth = [](const auto &entry) { return entry.second.provisional ? 0 : entry.second.size; };
  const auto [least, most] = std::ranges::minmax_element(kernel.kept, {}, worth);
  // Only for a clear gain, or a grid that grows by a block at a time would be snapshotted at every step.
  if (sizeOf(launch) < std::min(kOverLargest * worth(*most), kOverSmallest * worth(*least))) return false;
  kernel.kept.erase(least);
  return true;
}

bool Ledger::admit(const std::string &kernel, CallId call, const CapturedLaunch &launch, bool provisional) {
  Call &admitted = calls_[call] = {indexOf(kernel)};
  Kernel &owner = kernels_[admitted.kernel];
  ++owner.calls;
  std::string key = keyOf(launch);
  for (auto &[serial, kept] : owner.kept) {
    if (kept.key != key) continue;
    admitted.serial = serial;
    ++kept.launch.count;
    return !provisional && std::exchange(kept.provisional, false);
  }
  if (!makeRoom(owner, launch, provisional)) return false;
  admitted.serial = ++lastSerial_;
  owner.kept[admitted.serial] = {launch, std::move(key), sizeOf(launch), provisional};
  return true;
}

CapturedLaunch *Ledger::launchOf(CallId call) {
  const auto found = calls_.find(call);
  if (found == calls_.end()) return nullptr;
  auto &kept = kernels_[found->second.kernel].kept;
  const auto entry = kept.find(found->second.serial);
  return entry != kept.end() ? &entry->second.launch : nullptr;
}

void Ledger::complete(CallId call, CapturedLaunch snapshot, const std::string &cubin) {
  CapturedLaunch *launch = launchOf(call);
  if (launch == nullptr) return;
  snapshot.count = launch->count;
  snapshot.totalMs = launch->totalMs;
  *launch = std::move(snapshot);
  kernels_[calls_[call].kernel].totals.cubin = cubin;
}

void Ledger::retract(CallId call) {
  if (!calls_.contains(call)) return;
  Kernel &kernel = kernels_[calls_[call].kernel];
  --kernel.calls;
  if (CapturedLaunch *launch = launchOf(call); launch != nullptr && --launch->count == 0)
    kernel.kept.erase(calls_[call].serial);
  calls_.erase(call);
}

void Ledger::addRun(const std::string &kernel, CallId call, double ms) {
  CapturedKernel &totals = kernels_[indexOf(kernel)].totals;
  ++totals.count;
  totals.totalMs += ms;
  if (CapturedLaunch *launch = launchOf(call)) launch->totalMs += ms;
  calls_.erase(call);
}

std::vector<CapturedKernel> Ledger::kernels() const {
  std::vector<CapturedKernel> result;
  for (const Kernel &kernel : kernels_) {
    CapturedKernel captured = kernel.totals;
    captured.count = std::max(captured.count, kernel.calls);
    for (const auto &[serial, kept] : kernel.kept) captured.launches.push_back(kept.launch);
    if (captured.launches.empty())
      captured.unreplayable = "it is launched only from the device or from a conditional node of a graph";
    if (captured.count > 0) result.push_back(std::move(captured));
  }
  return result;
}

} // namespace warpsmith::runtime
