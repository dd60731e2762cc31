#include "runtime/worker/metrics.h"

#include "runtime/driver/driver.h"
#include "support/error.h"
#include "support/text.h"

#include <array>
#include <cmath>

namespace warpsmith::runtime {

struct Metrics::Metric {
  std::optional<double> Counters::*field;
  const char *name;
  double scale = 1;
};

namespace {

using Metric = Metrics::Metric;
using Host = std::shared_ptr<CUpti_Profiler_Host_Object>;

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
constexpr auto table = std::to_array<Metric>({
    {&Counters::durationMs, "gpu__time_duration.sum", 1e-6},
    {&Counters::smPercent, "sm__throughput" OF_PEAK},
    {&Counters::memoryPercent, "gpu__compute_memory_throughput" OF_PEAK},
    {&Counters::dramPercent, "gpu__dram_throughput" OF_PEAK},
    {&Counters::l2Percent, "lts__throughput" OF_PEAK},
    {&Counters::l1Percent, "l1tex__throughput" OF_PEAK},
    // Atomics on a few addresses saturate a few slices, which an average over all of them would hide.
    {&Counters::l2AtomicPercent, "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed"},
    {&Counters::sharedAtomicPercent, "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom" OF_PEAK},
    {&Counters::issuePercent, "sm__issue_active" OF_PEAK},
    {&Counters::aluPercent, "sm__pipe_alu_cycles_active" OF_PEAK},
    {&Counters::fmaPercent, "sm__pipe_fma_cycles_active" OF_PEAK},
    {&Counters::fp64Percent, "sm__pipe_fp64_cycles_active" OF_PEAK},
    {&Counters::xuPercent, "sm__inst_executed_pipe_xu" OF_PEAK},
    {&Counters::occupancyPercent, "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {&Counters::dramBytes, "dram__bytes.sum"},
    {&Counters::sectorsPerLoad, "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio"},
});

Host makeHost(const char *chip, const std::vector<std::uint8_t> &availability) {
  CUpti_Profiler_Host_Initialize_Params call{CUpti_Profiler_Host_Initialize_Params_STRUCT_SIZE};
  call.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  call.pChipName = chip;
  call.pCounterAvailabilityImage = availability.empty() ? nullptr : availability.data();
  check(CUPTI(cuptiProfilerHostInitialize)(&call), concat("look up the counters of ", chip));
  return {call.pHostObject, [](CUpti_Profiler_Host_Object *host) {
            CUpti_Profiler_Host_Deinitialize_Params end{CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE, nullptr,
                                                        host};
            CUPTI(cuptiProfilerHostDeinitialize)(&end);
          }};
}

/// Metrics share passes only if they are added together. A host that has refused one refuses all that follow.
bool add(const Host &host, std::vector<const char *> names) {
  CUpti_Profiler_Host_ConfigAddMetrics_Params call{CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE, nullptr,
                                                   host.get(), names.data(), names.size()};
  return CUPTI(cuptiProfilerHostConfigAddMetrics)(&call) == CUPTI_SUCCESS;
}

std::vector<std::uint8_t> configurationOf(const Host &host) {
  CUpti_Profiler_Host_GetConfigImageSize_Params size{CUpti_Profiler_Host_GetConfigImageSize_Params_STRUCT_SIZE, nullptr,
                                                     host.get()};
  check(CUPTI(cuptiProfilerHostGetConfigImageSize)(&size), "schedule the counters");
  std::vector<std::uint8_t> image(size.configImageSize);
  CUpti_Profiler_Host_GetConfigImage_Params call{CUpti_Profiler_Host_GetConfigImage_Params_STRUCT_SIZE, nullptr,
                                                 host.get(), image.size(), image.data()};
  check(CUPTI(cuptiProfilerHostGetConfigImage)(&call), "schedule the counters");
  return image;
}

} // namespace

Metrics::Metrics(const char *chip, const std::vector<std::uint8_t> &availability)
    : host_(makeHost(chip, availability)) {
  for (const Metric &metric : table) supported_.push_back(&metric);
  if (!add(host_, names())) {
    std::erase_if(supported_, [&](const Metric *metric) { return !add(makeHost(chip, availability), {metric->name}); });
    host_ = makeHost(chip, availability);
    if (supported_.empty() || !add(host_, names())) throw Error(concat("the counters are not available on ", chip));
  }
  configuration_ = configurationOf(host_);
}

std::vector<const char *> Metrics::names() const {
  std::vector<const char *> result;
  for (const Metric *metric : supported_) result.push_back(metric->name);
  return result;
}

Counters Metrics::evaluate(const std::vector<std::uint8_t> &image, size_t range) const {
  std::vector<const char *> metricNames = names();
  std::vector<double> values(metricNames.size());
  CUpti_Profiler_Host_EvaluateToGpuValues_Params call{CUpti_Profiler_Host_EvaluateToGpuValues_Params_STRUCT_SIZE};
  call.pHostObject = host_.get();
  call.pCounterDataImage = image.data();
  call.counterDataImageSize = image.size();
  call.rangeIndex = range;
  call.ppMetricNames = metricNames.data();
  call.numMetrics = metricNames.size();
  call.pMetricValues = values.data();
  check(CUPTI(cuptiProfilerHostEvaluateToGpuValues)(&call), "evaluate the counters");
  Counters counters;
  for (size_t index = 0; index < values.size(); ++index)
    if (std::isfinite(values[index])) counters.*supported_[index]->field = values[index] * supported_[index]->scale;
  return counters;
}

} // namespace warpsmith::runtime
