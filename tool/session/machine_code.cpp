#include "tool/session/machine_code.h"

#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

#include <llvm/Support/Program.h>

namespace warpsmith::tool {

std::filesystem::path findNvdisasm(const frontend::Nvcc &nvcc) {
  // The toolkit's own knows all that its ptxas writes.
  const std::string beside = nvcc.path.parent_path(), own = installRoot() / "lib/warpsmith";
  for (const std::vector<llvm::StringRef> &folders : {std::vector<llvm::StringRef>{beside, own}, {}})
    if (const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName("nvdisasm", folders)) return *path;
  throw Error("cannot find nvdisasm; install the CUDA Toolkit's, or put that of the Python package "
              "nvidia-cuda-nvdisasm on PATH");
}

MachineCode::MachineCode(DeviceCode code, frontend::Nvcc nvcc)
    : module(machine::readPtx(readFile(code.ptx))), code_(std::move(code)), nvcc_(std::move(nvcc)) {}

const machine::Assembly &MachineCode::assembly() {
  if (assembly_) return *assembly_;
  const Outcome outcome = run({{findNvdisasm(nvcc_), "-c", "-gp", "-ndf", code_.cubin}});
  if (!outcome.succeeded()) throw Error(concat("nvdisasm ", outcome.describe(), ": ", firstError(outcome.output).text));
  return assembly_.emplace(machine::readAssembly(outcome.output));
}

} // namespace warpsmith::tool
