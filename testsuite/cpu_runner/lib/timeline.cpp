#include "testsuite/cpu_runner/lib/timeline.h"

#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/memory.h"

#include <algorithm>
#include <cstdlib>

#include <sanitizer/asan_interface.h>

namespace cpu_runner {
namespace {

struct History {
  Clock reads, writes;
  bool isManaged = false;
};

struct Timeline {
  Clock host;
  std::map<cudaStream_t, Clock> streams;
  std::map<uintptr_t, History> buffers;
  bool hasStarted = false, hasWaited = false;
};

/// Each thread has its own, since only programs with one thread are checked.
Timeline &timeline() {
  thread_local Timeline &instance = *new Timeline;
  return instance;
}

bool isStrict() { return std::getenv("CPU_RUNNER_STRICT") != nullptr; }

void merge(Clock &into, const Clock &other) {
  for (const auto &[stream, count] : other) into[stream] = std::max(into[stream], count);
}

bool covers(const Clock &later, const Clock &earlier) {
  return std::ranges::all_of(
      earlier, [&](const auto &entry) { return later.contains(entry.first) && later.at(entry.first) >= entry.second; });
}

bool blocks(cudaStream_t stream) {
  unsigned flags = 0;
  cudaStreamGetFlags(stream, &flags);
  return flags != cudaStreamNonBlocking;
}

void hideUnfinished(bool isWorking) {
  for (const auto &[address, history] : timeline().buffers) {
    const std::optional<Allocation> buffer = history.isManaged ? allocationAt(address) : std::nullopt;
    if (!buffer) continue;
    const bool isHidden = !isWorking && !covers(timeline().host, history.writes);
    (isHidden ? __asan_poison_memory_region : __asan_unpoison_memory_region)(reinterpret_cast<void *>(address),
                                                                             buffer->bytes);
  }
}

} // namespace

Clock clockOf(cudaStream_t stream) {
  Clock clock = timeline().host;
  for (const auto &[other, own] : timeline().streams)
    if (other == stream || ((!stream || !other) && blocks(stream) && blocks(other))) merge(clock, own);
  return clock;
}

Work::Work(cudaStream_t stream, const std::vector<Access> &accesses) {
  if (!isStrict()) return;
  Clock &clock = timeline().streams[stream] = clockOf(stream);
  const uint64_t count = ++clock[stream];
  for (const Access &access : accesses) {
    const std::optional<Allocation> buffer = allocationAt(uintptr_t(access.address));
    if (!buffer) continue;
    History &history = timeline().buffers[buffer->address];
    if (!covers(clock, history.writes) || (access.writes && !covers(clock, history.reads)))
      fail("two streams use one buffer, and nothing orders them");
    (access.writes ? history.writes : history.reads)[stream] = count;
  }
  hideUnfinished(true);
}

Work::~Work() { hideUnfinished(false); }

void orderAfter(cudaStream_t stream, const Clock &clock) { merge(timeline().streams[stream], clock); }

void waitFor(const Clock &clock) {
  merge(timeline().host, clock);
  hideUnfinished(false);
}

void waitForAll() {
  for (const auto &entry : timeline().streams) waitFor(entry.second);
}

void noteManaged(const void *buffer) {
  if (isStrict()) timeline().buffers[uintptr_t(buffer)].isManaged = true;
}

void forgetBuffer(const void *buffer) { timeline().buffers.erase(uintptr_t(buffer)); }

void noteStart() { timeline().hasStarted = true; }
void noteWait() { timeline().hasWaited = true; }

} // namespace cpu_runner

using namespace cpu_runner;

bool cpuRunnerHasStarted() { return timeline().hasStarted; }
bool cpuRunnerHasWaited() { return timeline().hasWaited; }

bool cpuRunnerIsBusy() {
  return std::ranges::any_of(timeline().streams,
                             [](const auto &entry) { return !covers(timeline().host, entry.second); });
}
