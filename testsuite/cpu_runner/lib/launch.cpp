// A launch: check its geometry as CUDA does, record it, and run its blocks one after another.
#include "testsuite/cpu_runner/include/cpu_launch.h"

#include "testsuite/cpu_runner/lib/block.h"
#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/device.h"
#include "testsuite/cpu_runner/lib/memory.h"
#include "testsuite/cpu_runner/lib/record.h"
#include "testsuite/cpu_runner/lib/streams.h"
#include "testsuite/cpu_runner/lib/timeline.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include <sanitizer/asan_interface.h>

uint3 blockIdx;
dim3 blockDim, gridDim;

/// translate.py gives this linker name to every `extern __shared__` array.
extern "C" {
alignas(1024) char cpuRunnerDynamicShared[cpu_runner::kMaxSharedBytes + 1024];
}

namespace cpu_runner {
namespace {

/// A stack, because a launch's arguments may themselves launch.
thread_local std::vector<Configuration> pending;

thread_local bool isNextCooperative = false;

std::vector<std::span<char>> &sharedVariables() {
  static std::vector<std::span<char>> variables;
  return variables;
}

uint64_t volume(dim3 extent) { return uint64_t(extent.x) * extent.y * extent.z; }

bool fits(dim3 extent, dim3 limit) {
  return extent.x <= limit.x && extent.y <= limit.y && extent.z <= limit.z && volume(extent) > 0;
}

cudaError_t check(const Configuration &configuration, const Kernel &kernel) {
  uint64_t threads = volume(configuration.block);
  if (!fits(configuration.grid, kMaxGrid) || !fits(configuration.block, kMaxBlock) || threads > kMaxThreads)
    return cudaErrorInvalidConfiguration;
  if (threads > kernel.maxThreads || configuration.sharedBytes > dynamicSharedLimit()) return cudaErrorInvalidValue;
  return cudaSuccess;
}

using Snapshot = std::unique_ptr<void, void (*)(void *)>;

/// Points a `const __restrict__` parameter at a copy of its allocation, so that it misses every store of this launch.
Snapshot freeze(const Argument &argument) {
  auto &address = *static_cast<uintptr_t *>(argument.data);
  void *copy = nullptr;
  if (std::optional<Allocation> source = allocationAt(address)) {
    copy = allocate(source->bytes);
    if (!copy) fail("out of memory");
    std::memcpy(copy, reinterpret_cast<const void *>(source->address), source->bytes);
    address += uintptr_t(copy) - source->address;
  }
  return {copy, [](void *buffer) { cudaFreeAsync(buffer, nullptr); }};
}

void runGrid(const Configuration &configuration, ThreadBody body) {
  gridDim = configuration.grid;
  blockDim = configuration.block;
  __asan_poison_memory_region(cpuRunnerDynamicShared, sizeof cpuRunnerDynamicShared);
  __asan_unpoison_memory_region(cpuRunnerDynamicShared, configuration.sharedBytes);
  Order order = chosenOrder();
  if (std::exchange(isNextCooperative, false)) return runBlocksTogether(body, order);
  for (uint64_t turn = 0, blocks = volume(gridDim); turn < blocks; ++turn) {
    blockIdx = coordinates(order == Order::Forward ? turn : blocks - 1 - turn, gridDim);
    std::memset(cpuRunnerDynamicShared, kGarbage, configuration.sharedBytes);
    for (std::span<char> variable : sharedVariables()) std::memset(variable.data(), kGarbage, variable.size());
    runBlock(body, order);
  }
}

} // namespace

Order chosenOrder() {
  const char *value = std::getenv("CPU_RUNNER_ORDER");
  std::string_view name = value ? value : "forward";
  if (name != "forward" && name != "reverse") fail("CPU_RUNNER_ORDER must be forward or reverse");
  return name == "forward" ? Order::Forward : Order::Reverse;
}

bool configure(dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream) {
  catchUp(stream);
  pending.push_back({grid, block, sharedBytes, stream});
  return false;
}

void cooperateInNextLaunch() { isNextCooperative = true; }

void launch(const Kernel &kernel, ThreadBody body) {
  if (pending.empty()) fail("a kernel was called without <<<>>>");
  Configuration configuration = pending.back();
  pending.pop_back();
  if (cudaError_t error = check(configuration, kernel); error != cudaSuccess) {
    report(error);
    return;
  }
  static std::mutex device;
  std::lock_guard lock(device);
  record(kernel, configuration);
  noteLaunch(configuration.stream);
  std::vector<Access> accesses;
  for (const Argument &argument : kernel.arguments)
    if (argument.isPointer) accesses.push_back({*static_cast<void **>(argument.data), argument.mayWrite});
  const Work work(configuration.stream, accesses);
  std::vector<Snapshot> snapshots;
  for (const Argument &argument : kernel.arguments)
    if (argument.isReadOnly) snapshots.push_back(freeze(argument));
  runGrid(configuration, body);
}

bool registerShared(const volatile void *address, size_t bytes) {
  auto *data = static_cast<char *>(const_cast<void *>(address));
  std::memset(data, kGarbage, bytes);
  sharedVariables().emplace_back(data, bytes);
  return true;
}

bool isShared(const void *address) {
  const auto holdsIt = [&](std::span<char> bytes) {
    return uintptr_t(address) - uintptr_t(bytes.data()) < bytes.size();
  };
  return holdsIt(cpuRunnerDynamicShared) || std::ranges::any_of(sharedVariables(), holdsIt);
}

} // namespace cpu_runner
