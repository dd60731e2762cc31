// Each part is tried, not just looked for.
#include "tool/cli/doctor.h"

#include "analysis/frontend/parse.h"
#include "runtime/replay/replayer.h"
#include "support/text.h"
#include "tool/session/machine_code.h"

#include <iomanip>

namespace warpsmith::tool {
namespace {

// The header shows that NVRTC finds the toolkit's.
constexpr const char *kKernel =
    "#include <cuda_fp16.h>\nextern \"C\" __global__ void fill(int *out) { out[threadIdx.x] = 1; }\n";

std::string row(std::string_view part, std::string_view state) {
  return concat(std::left, std::setw(10), part, state, "\n");
}

/// Adds a row with what `probe` returns or throws, and returns whether it returned.
bool tryPart(Result &result, std::string_view part, const std::function<std::string()> &probe) {
  try {
    result.text += row(part, probe());
    return true;
  } catch (const Error &error) {
    result.text += row(part, concat("does not work: ", error.what()));
    result.status = 1;
    return false;
  }
}

std::string gpuRows(const std::filesystem::path &toolkit) {
  try {
    runtime::Replayer replayer(toolkit);
    const runtime::DeviceInfo &device = replayer.device();
    const std::string obstacle = replayer.countersObstacle();
    return row("GPU", concat(device.name, ", ", device.arch, ", ", device.memoryBytes >> 30, " GiB, driver for CUDA ",
                             device.driverVersion / 1000, ".", device.driverVersion % 1000 / 10)) +
           row("counters", obstacle.empty() ? "readable" : concat("unreadable (", obstacle, "); timings stand in"));
  } catch (const Error &error) {
    return row("GPU", concat(error.what(), "; the model works alone"));
  }
}

} // namespace

Result doctor() {
  const TemporaryFolder folder;
  const std::filesystem::path source = folder.path() / "fill.cu";
  writeFileAtomically(source, kKernel);
  Result result;
  frontend::Toolchain toolchain;
  DeviceCode code;
  const bool hasNvcc = tryPart(result, "nvcc", [&] {
    // CUDA 12 builds for older chips by default, which neither warpsmith nor a recent nvdisasm knows.
    toolchain = frontend::makeToolchain({}, "sm_75");
    code = buildDeviceCode(toolchain, toolchain.targets.front(), source, folder.path() / "built");
    return concat(toolchain.nvcc.version, " at ", toolchain.nvcc.path.string());
  });
  if (!hasNvcc) return result;
  tryPart(result, "parser", [&] {
    frontend::parseSource(source, toolchain);
    return "works";
  });
  tryPart(result, "nvdisasm", [&] {
    MachineCode(code, toolchain.nvcc).assembly();
    return concat("works, at ", findNvdisasm(toolchain.nvcc).string());
  });
  tryPart(result, "NVRTC", [&] {
    const runtime::Compiled compiled =
        runtime::Compiler(toolchain.nvcc.root, {}).compile(kKernel, toolchain.architecture);
    if (!compiled.succeeded()) throw Error(compiled.log);
    return "works";
  });
  result.text += gpuRows(toolchain.nvcc.root);
  return result;
}

} // namespace warpsmith::tool
