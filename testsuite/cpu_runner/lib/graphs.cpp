// Kernels that are launched by address: cooperatively, or in a graph that is a line of nodes.
#include "testsuite/cpu_runner/include/cpu_launch.h"
#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/device.h"

#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>

struct CUgraphNode_st {
  size_t position;
  std::function<void(cudaStream_t)> launch;
};

struct CUgraphExec_st {
  std::deque<CUgraphNode_st> nodes;
};

namespace cpu_runner {
namespace {

struct Graphs {
  std::mutex mutex;
  std::map<const void *, Binder> binders;
  /// A graph that is not instantiated is kept as one that is.
  std::map<const void *, CUgraphExec_st> alive;
  size_t replays = 0;
};

Graphs &graphs() {
  static Graphs &instance = *new Graphs;
  return instance;
}

std::function<void(cudaStream_t)> bind(const cudaKernelNodeParams &node) {
  if (!graphs().binders.contains(node.func)) fail("a graph's node has a kernel whose address was not seen");
  return [node, call = graphs().binders.at(node.func)(node.kernelParams)](cudaStream_t stream) {
    configure(node.gridDim, node.blockDim, node.sharedMemBytes, stream);
    call();
  };
}

cudaError_t destroy(void *handle) {
  const std::lock_guard lock(graphs().mutex);
  if (graphs().alive.erase(handle) > 0) std::free(handle);
  return cudaSuccess;
}

template <typename Handle>
cudaError_t create(Handle *handle, CUgraphExec_st contents) {
  if (std::getenv("CPU_RUNNER_REFUSE")) return report(cudaErrorMemoryAllocation);
  *handle = static_cast<Handle>(std::malloc(1));
  graphs().alive[*handle] = std::move(contents);
  return cudaSuccess;
}

} // namespace

void noteKernel(const void *address, Binder binder) {
  const std::lock_guard lock(graphs().mutex);
  graphs().binders[address] = std::move(binder);
}

} // namespace cpu_runner

using namespace cpu_runner;

size_t cpuRunnerGraphsAlive() { return graphs().alive.size(); }
size_t cpuRunnerGraphReplays() { return graphs().replays; }

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t sharedBytes,
                                        cudaStream_t stream) {
  const std::lock_guard lock(graphs().mutex);
  if (std::getenv("CPU_RUNNER_REFUSE") || grid.x > kMultiprocessors * kResidentBlocks || grid.y * grid.z != 1)
    return report(cudaErrorCooperativeLaunchTooLarge);
  cooperateInNextLaunch();
  bind({const_cast<void *>(kernel), grid, block, static_cast<unsigned>(sharedBytes), arguments})(stream);
  return cudaSuccess;
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned) {
  const std::lock_guard lock(graphs().mutex);
  return create(graph, {});
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *before,
                                   size_t count, const cudaKernelNodeParams *kernel) {
  const std::lock_guard lock(graphs().mutex);
  auto &nodes = graphs().alive.at(graph).nodes;
  if (count != !nodes.empty() || (count == 1 && *before != &nodes.back())) fail("a graph's nodes do not form a line");
  *node = &nodes.emplace_back(CUgraphNode_st{nodes.size(), bind(*kernel)});
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long) {
  const std::lock_guard lock(graphs().mutex);
  return create(ready, graphs().alive.at(graph));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t ready, cudaGraphNode_t node,
                                             const cudaKernelNodeParams *kernel) {
  const std::lock_guard lock(graphs().mutex);
  graphs().alive.at(ready).nodes.at(node->position).launch = bind(*kernel);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
  const std::lock_guard lock(graphs().mutex);
  ++graphs().replays;
  for (const CUgraphNode_st &node : graphs().alive.at(ready).nodes) node.launch(stream);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) { return destroy(ready); }
