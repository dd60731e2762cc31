// The real GPU, behind the worker process.
#include "tool/measure/gpu.h"

#include "runtime/replay/replayer.h"

namespace warpsmith::tool {
namespace {

using namespace runtime;

class WorkerGpu final : public Gpu {
public:
  explicit WorkerGpu(const std::filesystem::path &toolkit) : replayer_(toolkit) {}

  const DeviceInfo &device() const override { return replayer_.device(); }
  std::string load(const Capture &capture, const CapturedLaunch &launch) override {
    return replayer_.load(capture, launch);
  }
  CaseResult defineCase(const Case &definition) override { return replayer_.defineCase(definition); }
  Verdict verify(unsigned caseId, const Launch &candidate, const Tolerance &tolerance) override {
    return replayer_.verify(caseId, candidate, tolerance);
  }
  void keepCacheWarm(bool isWarm) override { isWarm_ = isWarm; }
  Timing time(const Launch &launch) override { return replayer_.time(launch, {.isWarm = isWarm_}); }
  std::vector<Timing> timeInterleaved(const std::vector<Launch> &launches) override {
    return replayer_.timeInterleaved(launches, {.least = 5, .most = 21, .budgetMs = 40, .isWarm = isWarm_});
  }
  Counters counters(const Launch &launch) override { return replayer_.counters(launch); }
  void prepareCounters() override { replayer_.countersObstacle(); }
  LaunchedKernels launchedKernels(const Launch &launch) override { return replayer_.launchedKernels(launch); }

private:
  Replayer replayer_;
  bool isWarm_ = false;
};

} // namespace

std::unique_ptr<Gpu> openGpu(const std::filesystem::path &toolkit) { return std::make_unique<WorkerGpu>(toolkit); }

} // namespace warpsmith::tool
