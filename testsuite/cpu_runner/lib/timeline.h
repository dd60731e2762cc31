// What CUDA orders, though the runner does its work at once. Under CPU_RUNNER_STRICT, two pieces of work on one buffer
// that nothing orders are an error, and so is the host's access to managed memory that it has not waited for.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <cuda_runtime_api.h>

namespace cpu_runner {

/// For each stream, how many pieces of its work lie before a point.
using Clock = std::map<cudaStream_t, uint64_t>;

struct Access {
  const void *address;
  bool writes;
};

/// Lives while a launch, a fill or a copy runs.
class Work {
public:
  Work(cudaStream_t stream, const std::vector<Access> &accesses);
  Work(const Work &) = delete;
  Work &operator=(const Work &) = delete;
  ~Work();
};

Clock clockOf(cudaStream_t stream);
void orderAfter(cudaStream_t stream, const Clock &clock);
void waitFor(const Clock &clock);
void waitForAll();
void noteManaged(const void *buffer);
void forgetBuffer(const void *buffer);
void noteStart();
void noteWait();

} // namespace cpu_runner

/// For programs that test what the host can see.
extern "C" {
bool cpuRunnerHasStarted();
bool cpuRunnerIsBusy();
bool cpuRunnerHasWaited();
}
