// Clang, two runs of nvcc and the worker each take a second or more, so they start together.
#include "tool/session/session.h"

#include "analysis/frontend/nvcc_flags.h"
#include "analysis/frontend/parse.h"
#include "runtime/capture/record.h"
#include "support/text.h"
#include "tool/session/contraction.h"
#include "tool/session/job.h"
#include "tool/session/launch_spec.h"
#include "tool/session/paths.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

/// The machine code of so many is read while the program runs. Of more, only those that it launches are read.
constexpr size_t kMostKernelsToReadAhead = 24;

template <typename Work>
auto inBackground(Console &console, const char *phaseName, const Work &work) {
  return std::async(std::launch::async, [&console, phaseName, work] {
    const Phase phase(console, phaseName);
    return work();
  });
}

using frontend::capabilityOf;

model::Device deviceOf(const runtime::DeviceInfo &info) {
  model::Device device = model::typicalDevice(capabilityOf(info.arch));
  device.name = info.name;
  device.multiprocessors = static_cast<int>(info.multiprocessors);
  device.threadsPerMultiprocessor = static_cast<int>(info.maxThreadsPerMultiprocessor);
  device.l2Bytes = static_cast<double>(info.l2Bytes);
  if (info.sharedPerMultiprocessor > 0) device.sharedKibibytes = static_cast<int>(info.sharedPerMultiprocessor >> 10);
  if (info.clockHz > 0) device.clockHz = info.clockHz;
  if (info.peakBytesPerSecond > 0) device.dramBytesPerSecond = info.peakBytesPerSecond;
  return device;
}

void chooseToolchain(Session &session, const std::string &fallbackArchitecture) {
  const Phase phase(session.console, "read nvcc's flags");
  const std::string &asked = session.options.architecture;
  session.toolchain =
      frontend::makeToolchain(session.options.nvccFlags, asked.empty() ? fallbackArchitecture : asked,
                              asked.empty() ? frontend::Preference::Likely : frontend::Preference::Stated);
}

/// Whether no GPU could change the architecture, so that nothing has to wait for it.
bool architectureIsSettled(const Session &session) {
  const std::string &chosen = session.toolchain.architecture;
  return !session.options.architecture.empty() ||
         std::ranges::any_of(session.options.nvccFlags, [&](const std::string &flag) {
           return flag == chosen || flag == "-arch=" + chosen || flag == "--gpu-architecture=" + chosen;
         });
}

/// Returns why there is no GPU, or nothing.
std::string startGpu(Session &session, const Services &services) {
  const Phase phase(session.console, "start the worker");
  try {
    session.gpu = services.openGpu(session.toolchain.nvcc.root);
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

void noteEvidence(const Session &session, bool wantsGpu, const std::string &gpuFailure) {
  if (!gpuFailure.empty())
    session.console.note(gpuFailure + "; the model works alone, and nothing is measured or verified");
  else if (!wantsGpu && !session.options.noGpu)
    session.console.note("without --run or --capture the model works alone: nothing is measured or verified");
  const std::string &asked = session.options.architecture;
  if (!asked.empty() && asked != session.toolchain.architecture)
    session.console.warning(
        concat("--arch ", asked, " is ignored, since nvcc's flags name ", session.toolchain.architecture));
}

void recordProgram(Session &session, const std::filesystem::path &program) {
  session.console.progress("running the program to capture its launches");
  const Phase phase(session.console, "capture");
  std::vector<std::string> command = session.options.runArguments.value_or(std::vector<std::string>());
  command.insert(command.begin(), program);
  const BudgetClock::time_point start = BudgetClock::now();
  session.capture = runtime::record({.command = command,
                                     .folder = session.scratch.path() / "capture",
                                     .toolkit = session.toolchain.nvcc.root,
                                     .timeout = std::chrono::ceil<std::chrono::seconds>(session.options.runTimeout)});
  session.runTime = BudgetClock::now() - start;
}

/// With a GPU they are left alone anyway, and a library's templates can give hundreds of them.
void passOverUnlaunched(Session &session) {
  for (frontend::KernelSource &kernel : session.source.kernels)
    if (!capturedKernel(session, kernel))
      kernel.unpinnable = {"there is no launch to verify it on: the captured run did not launch it", kernel.location};
}

void gatherEvidence(Session &session, const Services &services) {
  const Options &options = session.options;
  const bool wantsGpu = !options.noGpu && (options.runArguments || session.capture || !options.launches.empty());
  const bool gpuFirst = wantsGpu && !architectureIsSettled(session);
  std::string gpuFailure = gpuFirst ? startGpu(session, services) : "";
  if (session.gpu) chooseToolchain(session, session.gpu->device().arch);

  const frontend::Toolchain &toolchain = session.toolchain;
  const std::filesystem::path program = session.scratch.path() / "program";
  const auto headers = options.plan.empty() ? frontend::Headers::MayChange : frontend::Headers::AreFixed;
  auto parsed =
      inBackground(session.console, "parse", [&] { return frontend::parseSource(options.source, toolchain, headers); });
  auto compiled = inBackground(session.console, "nvcc, device code", [&] {
    return buildDeviceCode(toolchain, toolchain.targets.front(), options.source, session.scratch.path() / "original");
  });
  std::promise<void> gpuIsMissing;
  auto built = inBackground(session.console, "nvcc, program", [&, missing = gpuIsMissing.get_future().share()] {
    // A missing driver shows at once, and then nobody needs the program.
    if (options.runArguments && missing.wait_for(std::chrono::milliseconds(150)) == std::future_status::timeout)
      buildProgram(toolchain, options.source, program);
  });
  if (wantsGpu && !gpuFirst) gpuFailure = startGpu(session, services);
  if (session.gpu)
    session.gpu->prepareCounters();
  else
    gpuIsMissing.set_value();

  // If both compilers reject the file, nvcc's error is the one that the user knows.
  session.deviceCode = compiled.get();
  session.source = parsed.get();
  const bool runsProgram = session.gpu && options.runArguments && options.launches.empty();
  const bool hasManyKernels = session.source.kernels.size() > kMostKernelsToReadAhead;
  const bool runsFirst = runsProgram && hasManyKernels;
  if (runsFirst) {
    built.get();
    recordProgram(session, program);
  }
  if (hasManyKernels && session.gpu && session.capture) passOverUnlaunched(session);
  // Nothing else touches the kernels until the program has run.
  const auto pinned =
      inBackground(session.console, "read the machine code", [&] {
        readMachineCode(session.source, toolchain, session.deviceCode, session.scratch.path() / "contraction");
      }).share();
  if (!runsProgram || runsFirst) pinned.get();
  if (!options.launches.empty())
    session.capture =
        captureFromSpecs(session.source, options.launches, session.gpu ? session.scratch.path() / "inputs" : "");
  if (session.source.kernels.empty()) return;
  noteEvidence(session, wantsGpu, gpuFailure);
  if (!session.gpu || !options.runArguments || runsFirst) return;
  built.get();
  recordProgram(session, program);
  pinned.get();
}

} // namespace

Session::Session(const Options &options, const Services &services)
    : options(options), console(services.console), pool(services.pool) {
  checkPaths(options);
  if (!options.capture.empty()) capture = runtime::readCapture(options.capture);
  chooseToolchain(*this, capture ? capture->arch : "");
  console.progress(concat("reading ", options.source.string()));
  protectInputs(options, toolchain);
  gatherEvidence(*this, services);
  device = gpu ? deviceOf(gpu->device()) : model::typicalDevice(capabilityOf(toolchain.architecture));
}

bool Session::buildsForTensorCores() const { return capabilityOf(toolchain.architecture) >= 80; }

bool Session::gpuRunsCubins() const {
  return gpu && capabilityOf(gpu->device().arch) == capabilityOf(toolchain.architecture);
}

Builder makeBuilder(const Session &session) {
  const frontend::Toolchain &toolchain = session.toolchain;
  Command nvcc{frontend::hostCompilerFlags(toolchain.commonFlags), frontend::withoutAmbientFlags()};
  nvcc.arguments.insert(nvcc.arguments.begin(), toolchain.nvcc.path);
  return {session.pool, toolchain.nvcc.root,
          session.gpuRunsCubins() ? toolchain.architecture : session.gpu->device().arch, toolchain.nvrtcOptions,
          session.options.rawCubin.empty() ? std::optional(nvcc) : std::nullopt};
}

} // namespace warpsmith::tool
