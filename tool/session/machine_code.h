// The PTX and the machine code of one build.
#pragma once

#include "analysis/machine/assembly.h"
#include "analysis/machine/ptx.h"
#include "tool/session/nvcc.h"
#include <llvm/ADT/StringRef.h>
#include <mutex>

namespace warpsmith::tool {

/// Looks beside nvcc, in lib/warpsmith, among pip's packages and on PATH. Throws Error, saying how to get it, if there
/// is none.
std::filesystem::path findNvdisasm(const frontend::Nvcc &nvcc);

/// The contents of the sections of the first cubin in a fatbin. There are none if that is compressed.
std::map<std::string, std::string> sectionsIn(llvm::StringRef fatbin);

class MachineCode {
public:
  MachineCode(DeviceCode code, frontend::Nvcc nvcc);

  const machine::Module module;

  /// Runs nvdisasm when it is first asked for. Throws Error if that fails. Thread-safe.
  const machine::Assembly &assembly();

private:
  DeviceCode code_;
  frontend::Nvcc nvcc_;
  std::mutex mutex_;
  std::optional<machine::Assembly> assembly_;
};

} // namespace warpsmith::tool
