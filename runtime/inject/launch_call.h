// One call of any of the driver's launch functions, read into a CapturedLaunch without its memory.
#pragma once

#include "runtime/capture/manifest.h"

#include <cupti.h>
#include <optional>

namespace warpsmith::runtime {

inline constexpr std::array launchCallbacks = {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
                                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
                                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
                                               CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
                                               CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz};

struct LaunchCall {
  std::string kernel;
  CUfunction function = nullptr;
  /// Its pointers and allocations are not filled in.
  CapturedLaunch launch;
};

/// `id` is one of launchCallbacks. Gives nothing for a call that the driver is about to refuse.
std::optional<LaunchCall> readLaunchCall(CUpti_CallbackId id, const void *parameters);

/// Those of a graph's kernel nodes, and of the graphs in it.
std::vector<LaunchCall> launchCallsIn(CUgraph graph);

} // namespace warpsmith::runtime
