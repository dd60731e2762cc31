// The test program exports the runtime's functions, so the libraries that it loads call these.
#include "testsuite/unit/tool/fake_gpu.h"

#include "support/error.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

namespace {

using namespace warpsmith;
using namespace warpsmith::runtime;

/// As CUDA's dim3 is passed.
struct Extent {
  unsigned x, y, z;
};

/// The start of cudaFuncAttributes.
struct Attributes {
  std::array<size_t, 3> bytes{};
  int mostThreads = 1024, registers = 0, ptxVersion = 90, binaryVersion = 90;
};

struct Ran {
  std::string kernel;
  double threads = 0;
  uint64_t threadsInBlock;
};

double volume(const Extent &extent) { return 1.0 * extent.x * extent.y * extent.z; }

std::map<const void *, std::string> kernelNames;
std::optional<CapturedLaunch> loaded;
/// The worker sees what is launched by recording a graph.
bool isRecording = false;
Extent pushedGrid, pushedBlock;
std::vector<Ran> ran;

int addressRange(uint64_t *base, size_t *size, uint64_t address) {
  const Allocation *allocation = loaded->allocationAt(address);
  if (allocation == nullptr) return 1;
  if (base != nullptr) *base = allocation->address;
  if (size != nullptr) *size = allocation->size;
  return 0;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *__cudaRegisterFatBinary(void *image) { return image; }
void __cudaRegisterFatBinaryEnd(void *) {}
void __cudaUnregisterFatBinary(void *) {}
char __cudaInitModule(void *) { return 1; }
void __cudaRegisterFunction(void *, const void *function, const char *name) { kernelNames[function] = name; }
int cudaGetLastError() { return 0; }
int cudaPeekAtLastError() { return 0; }
int cudaStreamSynchronize(void *) { return 0; }
int cudaGetDevice(int *device) { return *device = 0; }
int cudaStreamIsCapturing(void *, int *status) {
  *status = isRecording ? 1 : 0;
  return 0;
}
int cudaFuncGetAttributes(Attributes *attributes, const void *function) {
  // Under nvcc's default flags, only the probe for -fmad needs registers.
  *attributes = {.registers = kernelNames.at(function).find("arithmetic_probeILb1") == std::string::npos ? 8 : 38};
  return 0;
}

unsigned __cudaPushCallConfiguration(Extent grid, Extent block) {
  pushedGrid = grid;
  pushedBlock = block;
  return 0;
}
int __cudaPopCallConfiguration(Extent *grid, Extent *block) {
  *grid = pushedGrid;
  *block = pushedBlock;
  return 0;
}
int __cudaGetKernel(const void **kernel, const void *function) {
  *kernel = function;
  return 0;
}
int cudaLaunchKernel(const void *function, Extent grid, Extent block) {
  ran.push_back({kernelNames.at(function), volume(grid) * volume(block), uint64_t{block.x} * block.y * block.z});
  return 0;
}
int __cudaLaunchKernel(const void *kernel, Extent grid, Extent block) { return cudaLaunchKernel(kernel, grid, block); }

int cudaGetDriverEntryPointByVersion(const char *, void **function, unsigned, unsigned long long, int *status) {
  *function = reinterpret_cast<void *>(addressRange);
  if (status != nullptr) *status = 0;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)

namespace warpsmith::tool {
namespace {

std::vector<Ran> run(Launch launch) {
  for (const Argument &argument : launch.arguments)
    for (const uint32_t at : argument.pointers) EXPECT_NE(loaded->allocationAt(argument.addressAt(at)), nullptr);
  EXPECT_TRUE(std::filesystem::exists(launch.code.file)) << launch.code.file;
  const auto [grid, block] = std::tie(launch.grid, launch.block);
  if (launch.code.kind == Code::Kind::Cubin)
    return {{launch.code.name, volume({grid[0], grid[1], grid[2]}) * volume({block[0], block[1], block[2]}),
             uint64_t{block[0]} * block[1] * block[2]}};

  void *library = dlopen(launch.code.file.c_str(), RTLD_LAZY);
  void *entry = library != nullptr ? dlsym(library, launch.code.name.c_str()) : nullptr;
  if (entry == nullptr) throw Error(std::string(libraryFailure) + dlerror());
  static std::vector<uint64_t> rows;
  rows.clear();
  for (const Allocation &allocation : loaded->allocations)
    rows.insert(rows.end(), {allocation.address, allocation.size});
  rows.push_back(0);
  reinterpret_cast<void (*)(const uint64_t *)>(dlsym(library, "warpsmith_allocations"))(rows.data());
  std::vector<void *> arguments;
  for (Argument &argument : launch.arguments) arguments.push_back(argument.bytes.data());
  ran.clear();
  reinterpret_cast<int (*)(const unsigned *, const unsigned *, size_t, void *, void **)>(entry)(
      grid.data(), block.data(), launch.sharedBytes, nullptr, arguments.data());
  return ran;
}

class FakeGpu final : public Gpu {
public:
  FakeGpu(Script script, std::set<std::string> originalNames)
      : script_(std::move(script)), originals_(std::move(originalNames)) {}

  const DeviceInfo &device() const override { return device_; }

  std::string load(const Capture &, const CapturedLaunch &launch) override {
    loaded = launch;
    cases_.clear();
    return "";
  }

  CaseResult defineCase(const Case &definition) override {
    // A generated kernel's reference is its own plain build.
    const std::string reference = run(definition.reference).at(0).kernel;
    EXPECT_TRUE(originals_.contains(reference) || (originals_.size() > 1 && reference == "candidate")) << reference;
    cases_.push_back(definition);
    return {.id = static_cast<unsigned>(cases_.size() - 1),
            .writes = true,
            .deterministic = !script_.races(definition),
            .selfDisagreement = std::vector<Difference>(script_.originalVaries ? 1 : 0)};
  }

  Verdict verify(unsigned caseId, const Launch &candidate, const Tolerance &) override {
    const Case &definition = cases_.at(caseId);
    const bool isOriginal = originals_.contains(run(candidate).at(0).kernel);
    if (isOriginal ? !script_.differsByOriginal(definition)
                   : !script_.isWrong || !script_.isWrong(candidate, definition))
      return {.largestError = script_.roundsOtherwise && !isOriginal ? 1e-7 : 0};
    return {.differences = {{.elements = script_.wrongElements(candidate), .text = "a scripted difference"}}};
  }

  void keepCacheWarm(bool isWarm) override { isWarm_ = isWarm; }

  Timing time(const Launch &launch) override {
    const bool isCandidate = launch.code.kind == Code::Kind::Cubin;
    const double cost =
        isCandidate ? script_.candidateCost * (script_.costOf ? script_.costOf(launch) : 1) : script_.emittedCost;
    Timing timing;
    for (const Ran &kernel : run(launch))
      timing.medianMs += originals_.contains(kernel.kernel)
                             ? 0.003 + kernel.threads * 1e-7 * script_.originalCost(kernel.threadsInBlock)
                             : 0.005 + kernel.threads * 1e-7 * cost;
    timing.medianMs *= isWarm_ ? script_.warmShare : 1;
    return timing;
  }

  std::vector<Timing> timeInterleaved(const std::vector<Launch> &launches) override {
    std::vector<Timing> timings;
    for (const Launch &launch : launches) timings.push_back(time(launch));
    return timings;
  }

  Counters counters(const Launch &launch) override {
    if (originals_.contains(launch.code.name))
      return {.smPercent = 90, .memoryPercent = 20, .dramPercent = script_.dramPercent, .issuePercent = 90};
    return {.smPercent = 30, .memoryPercent = 85, .dramPercent = 85, .issuePercent = 30};
  }

  LaunchedKernels launchedKernels(const Launch &launch) override {
    LaunchedKernels kernels;
    isRecording = true;
    for (const Ran &kernel : run(launch)) kernels.names.push_back(kernel.kernel);
    isRecording = false;
    return kernels;
  }

private:
  Script script_;
  bool isWarm_ = false;
  std::set<std::string> originals_;
  /// Its memory is so slow that the seeds reach the roofline, which keeps searches short.
  DeviceInfo device_{
      "Fake GPU", "sm_90", 13000, 132, 2048, script_.l2Bytes, uint64_t{80} << 30, 1.7e9, script_.dramBytesPerSecond};
  std::vector<Case> cases_;
};

} // namespace

std::unique_ptr<Gpu> makeFakeGpu(Script script, std::set<std::string> originalNames) {
  return std::make_unique<FakeGpu>(std::move(script), std::move(originalNames));
}

} // namespace warpsmith::tool
