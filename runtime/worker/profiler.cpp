#include "runtime/worker/profiler.h"

#include <cupti_range_profiler.h>
#include <cupti_target.h>

namespace warpsmith::runtime {
namespace {

constexpr unsigned mostKernels = 16;
constexpr const char *starting = "start the profiler";

Metrics metricsOf(const Gpu &gpu) {
  CUpti_Profiler_Initialize_Params initialize{CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  check(CUPTI(cuptiProfilerInitialize)(&initialize), starting);
  CUpti_Device_GetChipName_Params chip{CUpti_Device_GetChipName_Params_STRUCT_SIZE};
  check(CUPTI(cuptiDeviceGetChipName)(&chip), starting);
  CUpti_Profiler_GetCounterAvailability_Params call{CUpti_Profiler_GetCounterAvailability_Params_STRUCT_SIZE, nullptr,
                                                    gpu.context()};
  check(CUPTI(cuptiProfilerGetCounterAvailability)(&call), starting);
  std::vector<std::uint8_t> availability(call.counterAvailabilityImageSize);
  call.pCounterAvailabilityImage = availability.data();
  check(CUPTI(cuptiProfilerGetCounterAvailability)(&call), starting);
  return {chip.pChipName, availability};
}

/// The profiler is enabled only while one of these lives, so that it cannot disturb timings.
class Collection {
public:
  explicit Collection(CUcontext context) {
    CUpti_RangeProfiler_Enable_Params call{CUpti_RangeProfiler_Enable_Params_STRUCT_SIZE, nullptr, context};
    check(CUPTI(cuptiRangeProfilerEnable)(&call), starting);
    object_ = call.pRangeProfilerObject;
  }
  ~Collection() {
    if (Gpu::lost()) return;
    if (inPass_) stop();
    CUpti_RangeProfiler_Disable_Params call{CUpti_RangeProfiler_Disable_Params_STRUCT_SIZE, nullptr, object_};
    CUPTI(cuptiRangeProfilerDisable)(&call);
  }
  Collection(const Collection &) = delete;
  Collection &operator=(const Collection &) = delete;

  const std::vector<std::uint8_t> &image() const { return image_; }

  void configure(const Metrics &metrics) {
    makeImage(metrics.names());
    CUpti_RangeProfiler_SetConfig_Params call{CUpti_RangeProfiler_SetConfig_Params_STRUCT_SIZE, nullptr, object_};
    call.configSize = metrics.configuration().size();
    call.pConfig = metrics.configuration().data();
    call.counterDataImageSize = image_.size();
    call.pCounterDataImage = image_.data();
    call.range = CUPTI_AutoRange;
    call.replayMode = CUPTI_UserReplay; // So that every pass starts with a cold cache.
    call.maxRangesPerPass = mostKernels;
    call.numNestingLevels = call.minNestingLevel = call.targetNestingLevel = 1;
    check(CUPTI(cuptiRangeProfilerSetConfig)(&call), "configure the counters");
  }

  /// Returns whether this pass was the last.
  bool pass(const std::function<void()> &run) {
    CUpti_RangeProfiler_Start_Params call{CUpti_RangeProfiler_Start_Params_STRUCT_SIZE, nullptr, object_};
    check(CUPTI(cuptiRangeProfilerStart)(&call), "start the counters");
    inPass_ = true;
    run();
    check(stop(), "stop the counters");
    return complete_;
  }

  /// Returns how many kernels the image now holds.
  size_t decode() {
    CUpti_RangeProfiler_DecodeData_Params call{CUpti_RangeProfiler_DecodeData_Params_STRUCT_SIZE, nullptr, object_};
    check(CUPTI(cuptiRangeProfilerDecodeData)(&call), "decode the counters");
    CUpti_RangeProfiler_GetCounterDataInfo_Params info{CUpti_RangeProfiler_GetCounterDataInfo_Params_STRUCT_SIZE,
                                                       nullptr, image_.data(), image_.size()};
    check(CUPTI(cuptiRangeProfilerGetCounterDataInfo)(&info), "decode the counters");
    return info.numTotalRanges;
  }

private:
  void makeImage(std::vector<const char *> names) {
    CUpti_RangeProfiler_GetCounterDataSize_Params size{CUpti_RangeProfiler_GetCounterDataSize_Params_STRUCT_SIZE,
                                                       nullptr, object_, names.data(), names.size()};
    size.maxNumOfRanges = size.maxNumRangeTreeNodes = mostKernels;
    check(CUPTI(cuptiRangeProfilerGetCounterDataSize)(&size), "configure the counters");
    image_.resize(size.counterDataSize);
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params call{
        CUpti_RangeProfiler_CounterDataImage_Initialize_Params_STRUCT_SIZE, nullptr, object_, image_.size(),
        image_.data()};
    check(CUPTI(cuptiRangeProfilerCounterDataImageInitialize)(&call), "configure the counters");
  }

  CUptiResult stop() {
    CUpti_RangeProfiler_Stop_Params call{CUpti_RangeProfiler_Stop_Params_STRUCT_SIZE, nullptr, object_};
    const CUptiResult result = CUPTI(cuptiRangeProfilerStop)(&call);
    inPass_ = false;
    complete_ = call.isAllPassSubmitted != 0;
    return result;
  }

  CUpti_RangeProfiler_Object *object_ = nullptr;
  std::vector<std::uint8_t> image_;
  bool inPass_ = false;
  bool complete_ = false;
};

} // namespace

Profiler::Profiler(const Gpu &gpu) : gpu_(gpu), metrics_(metricsOf(gpu)) {
  // Some drivers refuse only at this step.
  const Collection trial(gpu.context());
}

Counters Profiler::profile(const std::function<void()> &prepare, const std::function<void()> &run) const {
  constexpr int mostPasses = 64;
  Collection collection(gpu_.context());
  collection.configure(metrics_);
  int passes = 0;
  do {
    if (++passes > mostPasses) throw Error("the profiler never finished its passes");
    prepare();
    gpu_.finish();
  } while (!collection.pass(run));

  Counters longest{.failure = "the profiler saw no kernel"};
  for (size_t range = 0, ranges = collection.decode(); range < ranges; ++range)
    if (Counters next = metrics_.evaluate(collection.image(), range);
        range == 0 || next.durationMs > longest.durationMs)
      longest = std::move(next);
  return longest;
}

} // namespace warpsmith::runtime
