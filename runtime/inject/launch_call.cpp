#include "runtime/inject/launch_call.h"

#include "runtime/driver/driver.h"

#include <algorithm>
#include <span>

namespace warpsmith::runtime {
namespace {

/// The runtime launches a CUkernel where the signature says CUfunction, and most queries refuse one.
CUfunction functionOf(CUfunction handle) {
  Parameter first;
  if (cuFuncGetParamInfo(handle, 0, &first.offset, &first.size) == CUDA_SUCCESS) return handle;
  CUfunction function = nullptr;
  return cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS ? function : handle;
}

/// The parameter block that a launch passes in `extra`; empty if it has none.
std::span<const std::uint8_t> packedArguments(void **extra) {
  const std::uint8_t *block = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) block = static_cast<const std::uint8_t *>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t *>(extra[1]);
  }
  return {block, block != nullptr ? size : 0};
}

template <typename Geometry>
std::optional<LaunchCall> readCall(CUfunction handle, const Geometry &geometry, void **values, void **extra,
                                   const char *unreplayable) {
  CapturedLaunch launch{.grid = {geometry.gridDimX, geometry.gridDimY, geometry.gridDimZ},
                        .block = {geometry.blockDimX, geometry.blockDimY, geometry.blockDimZ},
                        .sharedBytes = geometry.sharedMemBytes,
                        .unreplayable = unreplayable};
  if (handle == nullptr || std::ranges::min(launch.grid) == 0 || std::ranges::min(launch.block) == 0)
    return std::nullopt;
  CUfunction function = functionOf(handle);
  const char *name = nullptr;
  if (cuFuncGetName(&name, function) != CUDA_SUCCESS) return std::nullopt;

  const std::span<const std::uint8_t> packed = packedArguments(extra);
  for (const auto &[offset, size] : parametersOf(function)) {
    if (values == nullptr && offset + size > packed.size()) return std::nullopt;
    const auto *bytes =
        values != nullptr ? static_cast<const std::uint8_t *>(values[launch.arguments.size()]) : &packed[offset];
    launch.arguments.push_back({static_cast<std::uint32_t>(offset), {bytes, bytes + size}});
  }
  return LaunchCall{name, function, std::move(launch)};
}

constexpr const char *cooperative = "it is a cooperative launch";

const char *obstacleIn(const CUlaunchConfig &config) {
  for (const CUlaunchAttribute &attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0) return cooperative;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) return "it is launched in clusters";
  }
  return "";
}

} // namespace

std::optional<LaunchCall> readLaunchCall(CUpti_CallbackId id, const void *parameters) {
  // Each function's per-thread-stream twin has the same parameters.
  switch (id) {
  case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
  case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
    const auto &call = *static_cast<const cuLaunchKernelEx_params *>(parameters);
    if (call.config == nullptr) return std::nullopt;
    return readCall(call.f, *call.config, call.kernelParams, call.extra, obstacleIn(*call.config));
  }
  case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
  case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz: {
    const auto &call = *static_cast<const cuLaunchCooperativeKernel_params *>(parameters);
    return readCall(call.f, call, call.kernelParams, nullptr, cooperative);
  }
  default: {
    const auto &call = *static_cast<const cuLaunchKernel_params *>(parameters);
    return readCall(call.f, call, call.kernelParams, call.extra, "");
  }
  }
}

std::vector<LaunchCall> launchCallsIn(CUgraph graph) {
  size_t count = 0;
  if (cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return {};
  std::vector<CUgraphNode> nodes(count);
  check(cuGraphGetNodes(graph, nodes.data(), &count), "read a graph");
  std::vector<LaunchCall> calls;
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    CUgraph child = nullptr;
    CUDA_KERNEL_NODE_PARAMS kernel{};
    check(cuGraphNodeGetType(node, &type), "read a graph");
    if (type == CU_GRAPH_NODE_TYPE_GRAPH && cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS)
      std::ranges::move(launchCallsIn(child), std::back_inserter(calls));
    if (type != CU_GRAPH_NODE_TYPE_KERNEL || cuGraphKernelNodeGetParams(node, &kernel) != CUDA_SUCCESS) continue;
    CUkernelNodeAttrValue value{};
    const bool cooperates =
        cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value) == CUDA_SUCCESS &&
        value.cooperative != 0;
    CUfunction handle = kernel.func != nullptr ? kernel.func : reinterpret_cast<CUfunction>(kernel.kern);
    if (auto call = readCall(handle, kernel, kernel.kernelParams, kernel.extra, cooperates ? cooperative : ""))
      calls.push_back(std::move(*call));
  }
  return calls;
}

} // namespace warpsmith::runtime
