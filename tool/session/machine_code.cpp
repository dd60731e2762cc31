#include "tool/session/machine_code.h"

#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/Program.h>

namespace warpsmith::tool {

std::filesystem::path findNvdisasm(const frontend::Nvcc &nvcc) {
  // The toolkit's own knows all that its ptxas writes.
  const std::string beside = nvcc.path.parent_path(), own = installRoot() / "lib/warpsmith",
                    pips = pipToolkit() / "bin";
  for (const std::vector<llvm::StringRef> &folders : {std::vector<llvm::StringRef>{beside, own, pips}, {}})
    if (const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName("nvdisasm", folders)) return *path;
  throw Error("cannot find nvdisasm; install the CUDA Toolkit's, or put that of the Python package "
              "nvidia-cuda-nvdisasm on PATH");
}

std::map<std::string, std::string> sectionsIn(llvm::StringRef fatbin) {
  std::map<std::string, std::string> sections;
  const auto cubin = llvm::expectedToOptional(llvm::object::ELF64LEFile::create(fatbin.substr(fatbin.find("\177ELF"))));
  const auto headers = cubin ? llvm::expectedToOptional(cubin->sections()) : std::nullopt;
  for (const auto &header : headers.value_or(llvm::object::ELF64LE::ShdrRange())) {
    const auto name = llvm::expectedToOptional(cubin->getSectionName(header));
    const auto contents = llvm::expectedToOptional(cubin->getSectionContents(header));
    if (name && contents && header.sh_type != llvm::ELF::SHT_NOBITS)
      sections[name->str()] = llvm::toStringRef(*contents).str();
  }
  return sections;
}

MachineCode::MachineCode(DeviceCode code, frontend::Nvcc nvcc)
    : module(machine::readPtx(readFile(code.ptx))), code_(std::move(code)), nvcc_(std::move(nvcc)) {}

const machine::Assembly &MachineCode::assembly() {
  const std::lock_guard lock(mutex_);
  if (assembly_) return *assembly_;
  const Outcome outcome = run({{findNvdisasm(nvcc_), "-c", "-gp", "-ndf", code_.cubin}});
  if (!outcome.succeeded()) throw Error(concat("nvdisasm ", outcome.describe(), ": ", firstError(outcome.output).text));
  return assembly_.emplace(machine::readAssembly(outcome.output));
}

} // namespace warpsmith::tool
